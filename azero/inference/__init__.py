"""From states to a network's outputs: the evaluator, its cache, and the backends behind it."""
