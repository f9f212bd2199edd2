"""What the cache holds and has done, in figures and plain words."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Protocol

from cache.settings import MIB, CacheSettings


def size_text(size_bytes: int) -> str:
    mib = size_bytes / MIB
    if mib >= 1024:
        return f"{mib / 1024:,.1f} GiB"
    return f"{mib:,.1f} MiB" if 0 < mib < 10 else f"{mib:,.0f} MiB"


def unnamed(pinned: bool) -> str:
    """Titles are not written to disk, so what an earlier run stored has none until it is used again."""
    return "An earlier pin" if pinned else "An earlier conversation"


class SkipReason(StrEnum):
    CACHE_OFF = "cache off"
    BELOW_MINIMUM = "below the minimum"
    OVER_BUDGET = "larger than the budget"
    ONLY_PINS = "only pins left"
    RAM_FLOOR = "RAM floor"


@dataclass(frozen=True)
class Skip:
    reason: SkipReason
    detail: str


@dataclass(frozen=True)
class Note:
    """Something that the cache did."""

    at: datetime  # in local time
    text: str
    cause: str


class Place(StrEnum):
    LIVE = "live"
    RAM = "in RAM"
    DISK = "on disk"
    COLD = "cold"


@dataclass(frozen=True)
class EntryInfo:
    id: str
    ids: frozenset[str]  # of every message on its path
    title: str
    tokens: int
    bytes: int  # of its whole path, what it shares with others included
    pinned: bool
    place: Place
    usable: bool  # by the model that is loaded


@dataclass
class Counts:
    parks: int = 0
    restores: int = 0
    evictions: int = 0
    disk_evictions: int = 0
    thinned_checkpoints: int = 0
    skipped_parks: Counter[SkipReason] = field(default_factory=Counter)


class Contents(Protocol):
    """Questions about everything in the cache. Any thread may ask, and is told how things stand then."""

    def place_of(self, id: str) -> Place: ...

    def ids_on_disk(self) -> Iterator[set[str]]: ...


@dataclass(frozen=True)
class CacheReport:
    settings: CacheSettings
    counts: Counts = field(default_factory=Counts)
    ram_bytes: int = 0
    disk_bytes: int = 0
    slots: int = 0
    held: tuple[EntryInfo, ...] = ()  # every pin and the latest conversations, the newest last
    notes: tuple[Note, ...] = ()  # newest first
    disk_problem: str = ""
    unlisted: int = 0  # so many more conversations are held, at least
    contents: Contents | None = field(default=None, compare=False)

    def place_of(self, id: str) -> Place:
        """Where the state of a message or a pin is, for the model that was loaded last."""
        return self.contents.place_of(id) if self.contents else Place.COLD
