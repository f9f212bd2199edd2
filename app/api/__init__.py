"""The endpoint, which speaks the protocols of OpenAI and Anthropic. Knows no Qt."""
