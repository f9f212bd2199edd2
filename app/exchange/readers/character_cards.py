"""Character cards of versions 1 to 3, as JSON or inside a PNG file. Each becomes a pin."""

import base64
import io
import re
import struct
from collections.abc import Iterator
from typing import IO, Any

from app.documents.limits import MAX_TEXT_BYTES
from app.exchange.json_stream import DamagedJsonError, json_values
from app.exchange.tree import Json, stable_id
from app.store.records import Attachment, Message, PinRecord

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_CHUNK_HEAD = struct.Struct(">I4s")  # its length and its type
_CHECKSUM_BYTES = 4
_KEYWORDS = (b"ccv3", b"chara")  # the first that a picture has is the one that counts
_MACRO = re.compile(r"\{\{(char|user|original)\}\}|<(bot|user)>", re.IGNORECASE)
_TASK = "You play {{char}} in a story that you write with {{user}}. Stay in character."
_HEADINGS = {
    "description": "",
    "personality": "{{char}}'s personality:\n",
    "scenario": "Scenario:\n",
    "mes_example": "Examples of how {{char}} talks:\n",
    "post_history_instructions": "",
}


def in_picture(file: IO[bytes]) -> Iterator[Any]:
    """The card in a PNG file, if it has one. No pixel is decoded, since an export may hold many pictures."""
    texts = {}
    is_png = file.read(len(_PNG_SIGNATURE)) == _PNG_SIGNATURE
    while is_png and len(head := file.read(_CHUNK_HEAD.size)) == _CHUNK_HEAD.size:
        length, kind = _CHUNK_HEAD.unpack(head)
        end = file.tell() + length + _CHECKSUM_BYTES
        if kind == b"tEXt" and length <= MAX_TEXT_BYTES:
            keyword, _, text = file.read(length).partition(b"\0")
            texts[keyword.lower()] = text
        file.seek(end)
    file.seek(0)
    if encoded := next((texts[keyword] for keyword in _KEYWORDS if keyword in texts), None):
        try:
            card = base64.b64decode(encoded)
        except ValueError as error:
            raise DamagedJsonError("its card cannot be decoded") from error
        yield from json_values(io.BytesIO(card))


def recognises(value: Json) -> bool:
    return "first_mes" in value or str(value.get("spec")).startswith("chara_card")


def read(value: Json) -> PinRecord:
    """It is not held, since a library of cards would leave the cache no room for chats."""
    card = value.get("data") or value
    name = " ".join(card["name"].split()) or "Character"

    def named(text: str | None) -> str:
        return with_names(text or "", card.get("nickname") or name, "User").replace("\r\n", "\n").strip()

    task = (card.get("system_prompt") or _TASK).replace("{{original}}", _TASK)
    parts = [heading + card[key] for key, heading in _HEADINGS.items() if named(card.get(key))]
    note = ((card.get("extensions") or {}).get("depth_prompt") or {}).get("prompt")
    prompt = "\n\n".join(filter(None, map(named, [task, *parts, note])))
    lore = named(_lore_of(card))
    greetings = tuple(
        filter(None, map(named, [card.get("first_mes"), *(card.get("alternate_greetings") or ())]))
    )
    id = stable_id("character card", name, prompt, lore, greetings)
    system = Message("system", prompt, attachments=(Attachment("Lorebook", lore),) if lore else ())
    return PinRecord(name, (system,), id, greetings=greetings, is_held=False)


def with_names(text: str, character: str, user: str) -> str:
    names = {"char": character, "bot": character, "user": user, "original": ""}
    return _MACRO.sub(lambda macro: names[(macro[1] or macro[2]).lower()], text)


def _lore_of(card: Json) -> str:
    """Every entry that is switched on, under its keywords."""
    entries = (card.get("character_book") or {}).get("entries") or ()
    return "\n\n".join(
        "\n".join(filter(None, (", ".join(entry.get("keys") or ()), entry["content"])))
        for entry in entries
        if entry.get("enabled", True) and entry.get("content")
    )
