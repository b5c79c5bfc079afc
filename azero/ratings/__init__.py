"""The statistics of results: intervals, sequential tests, Elo and clusters."""
