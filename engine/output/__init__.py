"""From the tokens that the model writes to a reply's reasoning and answer."""
