"""Widgets. They draw state and pass on what the user wants."""
