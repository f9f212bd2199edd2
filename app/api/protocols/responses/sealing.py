"""Reasoning as `encrypted_content`, which is all that some clients send back. It is encoded, not secret."""

import base64
from contextlib import suppress

_PREFIX = "branchline:"


def sealed(reasoning: str) -> str:
    return _PREFIX + base64.b64encode(reasoning.encode()).decode()


def unsealed(content: str) -> str:
    """Empty if another server sealed it."""
    if content.startswith(_PREFIX):
        with suppress(ValueError):
            return base64.b64decode(content.removeprefix(_PREFIX)).decode()
    return ""
