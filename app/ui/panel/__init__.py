"""The right of the window: the branch map and what the cache did."""
