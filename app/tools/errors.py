"""What goes wrong with a tool."""

from engine.errors import RefusedError


class ToolError(RefusedError):
    """Its message is meant for the user and the model alike."""
