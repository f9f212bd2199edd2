"""The sequences in the model's memory: who holds each, and moving them to and from the cache."""
