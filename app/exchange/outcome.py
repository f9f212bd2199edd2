"""What an import brought in, and what it left out."""

from collections import defaultdict
from dataclasses import dataclass, field

_MAX_FILES_NAMED = 20


@dataclass
class Outcome:
    chats: int = 0
    messages: int = 0
    pins: int = 0
    known: int = 0  # chats and pins that were here already
    deleted: int = 0  # chats and pins of which all or some was left out, because the user deleted it
    was_cancelled: bool = False
    titles_by_cause: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    files_by_damage: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    unknown_files: list[str] = field(default_factory=list)

    @property
    def skipped(self) -> list[str]:
        """One line for each kind of thing that was left out."""
        lines = [_chats_line(cause, titles) for cause, titles in self.titles_by_cause.items()]
        for damage, names in self.files_by_damage.items():
            lines.append(f"The rest of {_listed(names)}: it is damaged or cut short ({damage})")
        if self.unknown_files:
            files = _counted(len(self.unknown_files), "file")
            lines.append(f"{files} with no chats in a known format: {_listed(self.unknown_files)}")
        return lines

    def summary(self) -> str:
        pins = f", and {_counted(self.pins, 'pin')}" if self.pins else ""
        parts = [f"Imported {_counted(self.chats, 'chat')} with {_counted(self.messages, 'message')}{pins}."]
        if self.was_cancelled:
            parts.insert(0, "Stopped.")
        if self.known:
            parts.append(f"Here already: {self.known:,}.")
        if self.deleted:
            parts.append(f"Left out what you had deleted, from {self.deleted:,} of the chats and pins.")
        kinds = [*self.titles_by_cause.values(), *self.files_by_damage.values(), self.unknown_files]
        if count := sum(map(len, kinds)):
            parts.append(f"Skipped: {count:,}.")
        return " ".join(parts)


def _chats_line(cause: str, titles: list[str]) -> str:
    named = ", ".join(f"'{title}'" for title in dict.fromkeys(titles))
    if len(titles) == 1:
        return f"{named}: {cause}"
    return f"{len(titles):,} chats, each because {cause}: {named}"


def _listed(names: list[str]) -> str:
    rest = len(names) - _MAX_FILES_NAMED
    return ", ".join(names[:_MAX_FILES_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
