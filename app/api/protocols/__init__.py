"""A codec for each protocol. It turns requests into a `Completion`, and the core's events into answers."""
