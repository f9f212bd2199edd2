"""Errors as the clients of OpenAI's two protocols expect them."""

from typing import Any

from app.api.errors import ApiError, ContextExceededError


def body(error: ApiError) -> dict[str, Any]:
    kind = "invalid_request_error" if error.status < 500 else "server_error"
    message = str(error)
    code = "invalid_api_key" if error.status == 401 else None
    if isinstance(error, ContextExceededError):  # some clients look for the code, and some for the words
        message = f"This model's maximum context length is {error.context_tokens} tokens. {message}"
        code = "context_length_exceeded"
    return {"error": {"message": message, "type": kind, "param": error.param, "code": code}}
