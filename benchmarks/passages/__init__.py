"""How well and how fast long documents are searched: `python -m benchmarks.passages`."""
