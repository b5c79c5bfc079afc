from experiments.pinning import pin_to_one_core

pin_to_one_core()
