"""Holding a reply to a JSON schema, and a tool call to a real tool and its schema. It uses llguidance."""
