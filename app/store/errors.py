"""Failures whose message is written for the user."""


class StoreError(Exception):
    """The database cannot be used."""
