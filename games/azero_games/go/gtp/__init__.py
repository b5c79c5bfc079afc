"""`azero gtp`: any player as an engine of the Go Text Protocol, version 2."""
