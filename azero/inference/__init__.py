"""From states to a network's outputs: the evaluator, its cache, and batching."""
