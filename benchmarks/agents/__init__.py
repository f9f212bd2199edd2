"""Real coding agents against the endpoint, and their traffic replayed beside llama-server."""
