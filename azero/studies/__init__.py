"""Experiments that conclude: variants of a run over several seeds, rated on one scale."""
