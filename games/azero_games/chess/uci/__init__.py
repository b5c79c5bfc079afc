"""The Universal Chess Interface, for `azero uci`."""
