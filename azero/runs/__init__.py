"""A run on disk: its folder, games, checkpoints and metrics."""
