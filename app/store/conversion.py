"""Crossing between a stored value and the engine's type for the same thing."""

from typing import TypeVar

import msgspec

Value = TypeVar("Value")


def converted(value: object, kind: type[Value]) -> Value:
    """Fields are matched by name. One that only the value has is left behind."""
    return msgspec.convert(msgspec.to_builtins(value), kind)
