"""Dialogs and the forms inside them."""
