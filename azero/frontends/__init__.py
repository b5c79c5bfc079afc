"""What people and other programs talk to: views, the web page and the model server."""
