"""Whole runs: their config, the loops of training and fitting, tuning and benchmarks."""
