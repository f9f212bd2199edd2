"""Errors as the clients of Anthropic's protocol expect them."""

from typing import Any

from app.api.errors import ApiError, ContextExceededError

_KINDS = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
}


def body(error: ApiError) -> dict[str, Any]:
    kind = _KINDS.get(error.status, "invalid_request_error" if error.status < 500 else "api_error")
    message = str(error)
    if isinstance(error, ContextExceededError):  # Claude Code reads both numbers out of these words
        message = f"prompt is too long: {error.prompt_tokens} tokens > {error.context_tokens} maximum"
    return {"type": "error", "error": {"type": kind, "message": message}}
