"""The model server, and what it shares with the web page: access, limits and listed models."""
