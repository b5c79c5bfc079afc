"""What is kept on disk: runs, checkpoints, shards of games, mirrors, and named models."""
