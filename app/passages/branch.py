"""What the messages of a branch say about its searched files."""

from collections.abc import Sequence
from itertools import takewhile

from app.passages.sizes import is_searched
from app.store.records import Attachment, Message, Passage


def searched_files(path: Sequence[Message]) -> list[Attachment]:
    """Of a file that was attached again, only the latest version counts."""
    latest = {
        (file.name, file.directory or file.text): file for message in path for file in message.attachments
    }
    return [file for file in latest.values() if is_searched(file)]


def offers_tools(path: Sequence[Message]) -> bool:
    return any(file.access == "tools" for message in path for file in message.attachments)


def lists_tools(path: Sequence[Message]) -> bool:
    """Whether the tools stand at the top of the prompt, where a model expects them.

    They do if their files came with the pin, or else with the first question. Any later, listing them would
    make the model read the chat again.
    """
    opening = [message for message in path if message.pinned]
    if not opening:
        count = len(list(takewhile(lambda message: message.role != "user", path)))
        opening = list(path[: count + 1])
    return offers_tools(opening)


def sources_of(path: Sequence[Message]) -> list[Passage]:
    """What a reply that follows this path was given: with its question, and by tools since then."""
    found: list[Passage] = []
    for message in reversed(path):
        found[:0] = message.passages
        if message.role == "user":
            break
    return list(dict.fromkeys(found))


def file_of(path: Sequence[Message], passage: Passage) -> Attachment | None:
    """The file that the passage was taken from, unless that has been left out of the branch since."""
    for message in reversed(path):
        for file in message.attachments:
            if file.name == passage.name and file.text.startswith(passage.text, passage.start):
                return file
    return None
