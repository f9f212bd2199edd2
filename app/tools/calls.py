"""A model's calls: collecting them from a reply, and reading their arguments."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec
import regex

from app.store.records import Attachment, Passage
from app.store.tool_values import CallRecord
from app.tools.errors import ToolError
from engine.chat import MAX_CHARACTERS
from engine.events import CallDelta

_INVISIBLE = regex.compile(r"(?!\n)[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]")


@dataclass(frozen=True)
class Result:
    text: str
    is_error: bool = False
    images: tuple[Attachment, ...] = ()
    passages: tuple[Passage, ...] = ()


class CallCollector:
    def __init__(self) -> None:
        self._pieces: dict[int, list[CallDelta]] = {}  # by the index of their call

    def add(self, pieces: Iterable[CallDelta]) -> None:
        for piece in pieces:
            self._pieces.setdefault(piece.index, []).append(piece)

    @property
    def latest_name(self) -> str:
        return next((pieces[0].name for pieces in reversed(self._pieces.values())), "")

    @property
    def calls(self) -> list[CallRecord]:
        return [
            CallRecord(
                pieces[0].id,
                pieces[0].name,
                "".join(piece.arguments for piece in pieces),
                "unrun" if pieces[-1].is_last else "cut",
            )
            for pieces in self._pieces.values()
        ]


def parse_arguments(text: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text.strip() or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise ToolError(f"The arguments are not a JSON object: {error}.") from error


def shown_arguments(text: str) -> str:
    """Exactly what would be sent. Characters that are invisible, or that reorder text, are spelled out."""
    try:
        text = json.dumps(parse_arguments(text), indent=2, ensure_ascii=False)
    except ToolError:
        return text
    return _INVISIBLE.sub(lambda match: json.dumps(match[0])[1:-1], text)


def within_limit(text: str, max_characters: int) -> tuple[str, tuple[Attachment, ...]]:
    """What the model gets, and the whole text as a file for the user if that is more."""
    if len(text) <= max_characters:
        return text, ()
    note = f"[Cut short: these are the first {max_characters:,} of {len(text):,} characters.]"
    return f"{text[:max_characters]}\n\n{note}", (Attachment("The whole result", text[:MAX_CHARACTERS]),)
