"""Measurements. Run each from the root of the checkout, alone, as `python -m benchmarks.NAME`."""
