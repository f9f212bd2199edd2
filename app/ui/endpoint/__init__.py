"""The parts of the endpoint's settings, and its line in the cache panel."""
