"""Models: which are here, how each would fit, and getting more."""
