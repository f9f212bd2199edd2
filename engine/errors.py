"""Failures whose message is written for the user."""

from enum import Enum, auto


class FailureKind(Enum):
    INVALID = auto()  # the request is at fault, and was not begun
    CONTEXT = auto()  # the same, because it is longer than the model's context
    UNAVAILABLE = auto()  # the model or the server cannot serve it
    CANCELLED = auto()
    INTERNAL = auto()


class EngineError(Exception):
    kind = FailureKind.UNAVAILABLE


class ModelError(EngineError):
    pass


class TemplateError(EngineError):
    kind = FailureKind.INVALID


class RefusedError(EngineError):
    """The message itself is at fault, and nothing was begun."""

    kind = FailureKind.INVALID

    @classmethod
    def past(cls, limit: int, subject: str, amount: int, unit: str) -> "RefusedError":
        return cls(f"{subject} has {amount:,} {unit}; the limit is {limit:,} {unit}.")


class ContextError(RefusedError):
    kind = FailureKind.CONTEXT


class CancelledError(EngineError):
    kind = FailureKind.CANCELLED


class OutOfMemoryError(ModelError):
    pass
