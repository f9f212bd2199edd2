"""Fitting a model to the computer, and loading it.

The launcher imports this package before anything is installed, so this file must import nothing.
"""
