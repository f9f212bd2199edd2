"""Messages in, tokens out. Knows no Qt."""
