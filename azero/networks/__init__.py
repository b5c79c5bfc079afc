"""The architectures, and the model file that holds one with its weights."""
