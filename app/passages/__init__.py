"""Searching documents that are too long to be read whole. No Qt."""
