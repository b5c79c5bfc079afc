"""Data sets: their files, their making, and their way to the learner."""
