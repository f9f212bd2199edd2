"""Writing several tokens in a pass: proposing likely ones, and choosing how many are worth checking."""
