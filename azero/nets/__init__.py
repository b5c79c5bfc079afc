"""Networks, the model files that hold them, and cached evaluation for the search."""
