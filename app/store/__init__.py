"""Conversations and pins in SQLite. Knows no Qt."""
