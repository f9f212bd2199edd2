"""Who may use the model, and what goes into each pass through it."""
