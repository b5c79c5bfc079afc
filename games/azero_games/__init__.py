"""The games that ship with azero. Each registers through the `azero.games` entry point."""
