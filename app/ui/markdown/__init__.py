"""Markdown, drawn as it streams."""
