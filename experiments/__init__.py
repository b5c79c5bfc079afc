"""One folder for each study. Run one from the checkout: `python -m experiments.NAME`."""
