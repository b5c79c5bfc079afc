"""The actor, and the jobs that run it on workers."""
