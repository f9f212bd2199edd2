"""A model's calls: collecting them from a reply, and reading their arguments."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import regex

from app.store.records import Attachment, Passage
from app.store.tool_values import CallRecord
from app.tools.errors import ToolError
from engine.chat import MAX_CHARACTERS
from engine.events import CallDelta, ModelInfo

_UNSEEN = "[An image was left out, since this model cannot see images.]"
_INVISIBLE = regex.compile(r"(?!\n)[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]")


@dataclass(frozen=True)
class Result:
    text: str
    is_error: bool = False
    files: tuple[Attachment, ...] = ()  # the model gets only the pictures among them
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
                "".join(piece.arguments for piece in pieces).strip() or "{}",
                "unrun" if pieces[-1].is_last else "cut",
            )
            for pieces in self._pieces.values()
        ]


def parse_arguments(text: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text.strip() or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise ToolError(f"The arguments are not a JSON object: {error}.") from error


def well_formed(call: CallRecord) -> CallRecord:
    """Without its arguments if they are no JSON object, since templates and servers refuse such a chat."""
    try:
        parse_arguments(call.arguments)
    except ToolError:
        return msgspec.structs.replace(call, arguments="{}")
    return call


def shown_arguments(text: str) -> str:
    """Exactly what would be sent. Characters that are invisible, or that reorder text, are spelled out."""
    try:
        text = json.dumps(parse_arguments(text), indent=2, ensure_ascii=False)
    except ToolError:
        return text
    return _INVISIBLE.sub(lambda match: json.dumps(match[0])[1:-1], text)


def fitted(result: Result, max_characters: int, model: ModelInfo | None) -> Result:
    """As this model can take it. If the text is cut short, the user gets the whole as a file.

    As many characters as the context has tokens fill about a quarter of it, which leaves room to go on.
    """
    if model and model.context_tokens and not result.passages:
        max_characters = min(max_characters, model.context_tokens)
    text = result.text
    notes = []
    files = result.files
    if files and not (model and model.sees_images):
        notes.append(_UNSEEN)
        files = ()
    if len(text) > max_characters:
        notes.append(f"[Cut short: these are the first {max_characters:,} of {len(text):,} characters.]")
        files += (Attachment("The whole result", text[:MAX_CHARACTERS]),)
    return replace(result, text="\n\n".join(filter(None, (text[:max_characters], *notes))), files=files)
