"""The core types: a game, its encoders, its records, and whoever plays it."""
