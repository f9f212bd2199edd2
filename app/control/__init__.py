"""The state of the application and what the user can do to it. No widgets."""
