"""Files and passages in the words that the model gets."""

from collections.abc import Sequence

from app.documents.document import counted
from app.passages.sizes import is_searched
from app.store.records import Attachment, Message, Passage
from engine.messages import Image, Part, Text

_MAX_NAMED_FILES = 30

_WITH_PASSAGES = "You get their best passages with each question. Answer from those, or say what is missing."
_WITH_TOOLS = (
    "To answer about them, first call search_documents(query). "
    "To read around a passage, call read_document(file, at) with a page or line."
)


def file_parts(message: Message) -> list[Part]:
    """A part for each whole file, then one that names all searched files, then a question's passages."""
    searched = [file for file in message.attachments if is_searched(file)]
    parts: list[Part] = [_whole(file) for file in message.attachments if not is_searched(file)]
    if searched:
        parts.append(Text(_announcement(searched)))
    if message.passages and message.role == "user":
        parts.append(Text(quoted(message.passages)))
    return parts


def quoted(passages: Sequence[Passage]) -> str:
    return "\n".join(
        f'<passage file="{passage.name}" at="{passage.place}">\n{passage.text}\n</passage>'
        for passage in passages
    )


def _whole(file: Attachment) -> Part:
    return Image(file.image) if file.image else Text(f'<file name="{file.name}">\n{file.text}\n</file>')


def _announcement(files: Sequence[Attachment]) -> str:
    lines = [f"{file.name} ({_extent(file)})" for file in files[:_MAX_NAMED_FILES]]
    if rest := files[_MAX_NAMED_FILES:]:
        lines.append(f"and {len(rest)} more")
    how = _WITH_TOOLS if any(file.access == "tools" for file in files) else _WITH_PASSAGES
    return "\n".join(["<documents>", *lines, "</documents>", f"These are too long to show whole. {how}"])


def _extent(file: Attachment) -> str:
    if file.page_starts:
        return counted(len(file.page_starts), "page")
    return counted(file.text.count("\n") + (not file.text.endswith("\n")), "line")
