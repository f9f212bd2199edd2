"""MCP servers, approvals, and the loop that runs a model's calls."""
