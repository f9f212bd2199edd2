"""The local OpenAI-compatible endpoint. Knows no Qt."""
