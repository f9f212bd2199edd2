"""Servers in the settings, choosing tools, and calls in the transcript."""
