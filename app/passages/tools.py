"""The built-in tools with which a model searches and reads long documents. They only read attached text."""

import json
from collections.abc import Sequence
from itertools import takewhile

import msgspec

from app.passages.branch import lists_tools, offers_tools, searched_files
from app.passages.cutting import PASSAGE_TOKENS, passages_within, spans_from
from app.passages.library import Library
from app.passages.quoting import quoted
from app.passages.sizes import UNKNOWN_CONTEXT_TOKENS, found_tokens, rough_tokens
from app.store.records import Attachment, Message, Passage
from engine.errors import RefusedError
from engine.messages import Tool

SEARCH = "search_documents"
READ = "read_document"

_DESCRIPTIONS = {
    SEARCH: "Find the passages of the attached documents that best match some words. If none answers the "
    "question, search again in other words.",
    READ: "Read an attached document from a page on, or from a line if it has no pages.",
}
_PARAMETERS = {
    SEARCH: {"query": {"type": "string", "description": "Words that the passage would contain"}},
    READ: {
        "file": {"type": "string", "description": "The document's name"},
        "at": {"type": "integer", "description": "The number of the page or line, from 1"},
    },
}


class _Search(msgspec.Struct):
    query: str


class _Read(msgspec.Struct):
    file: str
    at: int = 1


def definitions(path: Sequence[Message]) -> tuple[Tool, ...]:
    if not offers_tools(path):
        return ()
    is_deferred = not lists_tools(path)
    return tuple(
        Tool(name, description, _schema(_PARAMETERS[name]), deferred=is_deferred)
        for name, description in _DESCRIPTIONS.items()
    )


def run(
    library: Library, context_tokens: int, path: Sequence[Message], name: str, arguments: str
) -> tuple[str, tuple[Passage, ...]]:
    """The result, and the passages that it quotes. A refusal tells the model what it got wrong."""
    files = searched_files(path)
    max_tokens = _room(path, context_tokens)
    try:
        if name == SEARCH:
            passages = library.search(files, msgspec.json.decode(arguments, type=_Search).query, max_tokens)
        elif name == READ:
            passages = _read(files, msgspec.json.decode(arguments, type=_Read, strict=False), max_tokens)
        else:
            raise RefusedError(f"There is no tool named {name}.")
    except (msgspec.DecodeError, RecursionError) as error:
        raise RefusedError(f"The arguments are wrong: {error}.") from error
    return quoted(passages) or "Nothing was found.", passages


def _room(path: Sequence[Message], context_tokens: int) -> int:
    """No part of the latest turn can be left out of the prompt, so its results get only half the context."""
    turn = takewhile(lambda message: message.role != "user", reversed(path))
    used = sum(rough_tokens(message.content) for message in turn if message.role == "tool")
    left = (context_tokens or UNKNOWN_CONTEXT_TOKENS) // 2 - used
    if used and left < PASSAGE_TOKENS:
        raise RefusedError("There is no room for more passages. Answer from those that you have.")
    return min(left, found_tokens(context_tokens))


def _schema(properties: dict[str, dict[str, str]]) -> str:
    return json.dumps({"type": "object", "properties": properties, "required": list(properties)})


def _read(files: Sequence[Attachment], request: _Read, max_tokens: int) -> tuple[Passage, ...]:
    file = next((file for file in reversed(files) if file.name == request.file), None)
    if file is None:
        raise RefusedError(f"There is no document named {request.file}. Use a name that a search gives.")
    return passages_within(spans_from(file, request.at), max_tokens)
