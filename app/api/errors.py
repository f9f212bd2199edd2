"""Why a request got no answer. Each protocol tells it in its own shape."""


class ApiError(Exception):
    def __init__(self, status: int, message: str, param: str | None = None) -> None:
        """`param` is the request's field that is at fault."""
        super().__init__(message)
        self.status = status
        self.param = param


class ContextExceededError(ApiError):
    """Agents shorten their conversation when they recognise this."""

    def __init__(self, message: str, prompt_tokens: int, context_tokens: int) -> None:
        super().__init__(400, message, "messages")
        self.prompt_tokens = prompt_tokens
        self.context_tokens = context_tokens
