"""From a chat to the tokens that the model reads."""
