"""The work that the engine does, a step at a time."""
