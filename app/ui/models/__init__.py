"""The model library: what is here, how it would fit, and getting more."""
