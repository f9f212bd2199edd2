"""The sequence in the model's memory, and moving it between conversations."""
