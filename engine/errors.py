"""Failures whose message is written for the user."""


class EngineError(Exception):
    pass


class ModelError(EngineError):
    pass


class TemplateError(EngineError):
    pass


class RefusedError(EngineError):
    """The message itself is at fault, and nothing was begun."""

    @classmethod
    def past(cls, limit: int, subject: str, amount: int, unit: str) -> "RefusedError":
        return cls(f"{subject} has {amount:,} {unit}; the limit is {limit:,} {unit}.")


class CancelledError(EngineError):
    pass


class OutOfMemoryError(ModelError):
    pass
