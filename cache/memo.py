"""Results that are remembered up to a number of bytes."""

from collections.abc import Hashable
from operator import itemgetter
from typing import Generic, TypeVar

from cachetools import LRUCache

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

# About what Python spends on an entry, besides the text and the numbers in it.
ENTRY_BYTES = 400


class Memo(Generic[Key, Value]):
    """The least recently used entry goes first. One that is larger than the whole memo is not kept."""

    def __init__(self, max_bytes: int) -> None:
        self._entries: LRUCache[Key, tuple[Value, int]] = LRUCache(max_bytes, getsizeof=itemgetter(1))

    def get(self, key: Key) -> Value | None:
        try:
            return self._entries[key][0]
        except KeyError:
            return None

    def put(self, key: Key, value: Value, size_bytes: int = 0) -> None:
        """`size_bytes` is what the key and the value keep in memory."""
        if size_bytes + ENTRY_BYTES <= self._entries.maxsize:
            self._entries[key] = value, size_bytes + ENTRY_BYTES

    def pop(self, key: Key) -> Value | None:
        row = self._entries.pop(key, None)
        return None if row is None else row[0]

    def clear(self) -> None:
        self._entries = LRUCache(self._entries.maxsize, getsizeof=itemgetter(1))
