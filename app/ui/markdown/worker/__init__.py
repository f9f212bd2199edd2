"""Formulas and code colours, made in a child process. Either can run away, and a thread cannot be ended."""
