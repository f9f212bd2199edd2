"""Writing chats out. The file's extension picks the format."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from app.exchange import own
from app.math_rules import add_math
from app.store.conversation import Conversation
from app.store.records import Message, PinRecord
from engine.errors import RefusedError
from engine.images import data_url

_SPEAKERS = {"system": "System prompt", "user": "You", "assistant": "Assistant"}
_PAGE_START = """<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 16px/1.55 system-ui, sans-serif }
body { max-width: 46rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
.speaker { margin: 2rem 0 .4rem; font-weight: 600; opacity: .65 }
.plain { white-space: pre-wrap }
.plain, pre { background: #8882; border-radius: .6rem; padding: .7rem .9rem; overflow-x: auto }
table { border-collapse: collapse } td, th { border: 1px solid #8886; padding: .3rem .6rem }
img { max-width: 100% }
</style>
"""


def _as_latex(_: Any, tokens: list[Token], index: int, *__: Any) -> str:
    token = tokens[index]
    return f"<pre>{escape(token.content)}</pre>\n" if token.block else f"<code>{escape(token.content)}</code>"


_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable(["table", "strikethrough"])
    .disable("image")
    .use(add_math)
)
_MARKDOWN.add_render_rule("math", _as_latex)
_MARKDOWN.add_render_rule("formula", _as_latex)


def export_to(path: Path, conversations: Iterable[Conversation], pins: Iterable[PinRecord] = ()) -> None:
    """JSON takes whole trees and the pins. Markdown and HTML take the branch on view of each chat."""
    match path.suffix.lower():
        case ".json":
            parts: Iterable[bytes] = own.encode(conversations, pins)
        case ".md" | ".markdown":
            parts = (text.encode() for each in conversations for text in _markdown(each))
        case ".html" | ".htm":
            parts = map(str.encode, _page(path.stem, conversations))
        case _:
            raise RefusedError(f"The name {path.name} must end in .json, .md or .html.")
    partial = path.with_name(f"{path.name}.part")
    try:
        with partial.open("wb") as file:
            file.writelines(parts)
        partial.replace(path)
    except OSError as error:
        raise RefusedError(f"Could not write {path}: {error.strerror}.") from error
    finally:
        if partial.exists():
            partial.unlink()


def _markdown(conversation: Conversation) -> Iterator[str]:
    yield f"# {_literal(conversation.chat.title or 'New chat')}\n\n"
    for message in conversation.on_view:
        yield f"## {_SPEAKERS[message.role]}\n\n"
        for file in message.attachments:
            name = _literal(file.name)
            yield (
                f"![{name}]({data_url(file.image)})\n\n" if file.image else f"{name}:\n\n{_fenced(file.text)}"
            )
        if message.reasoning:
            yield f"Reasoning:\n\n{_fenced(message.reasoning)}"
        yield f"{_closed(message.content)}\n\n"


def _literal(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&#!|~])", r"\\\1", text)


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}\n\n"


def _closed(text: str) -> str:
    """A reply that stopped inside a code block would take in all that follows it."""
    if "```" in text or "~~~" in text:
        last = _MARKDOWN.parse(f"{text}\n\nafter")[-1]
        return f"{text}\n{last.markup}" if last.type == "fence" else text
    return text


def _page(title: str, conversations: Iterable[Conversation]) -> Iterator[str]:
    yield f"{_PAGE_START}<title>{escape(title)}</title>\n"
    for conversation in conversations:
        yield f"<h1>{escape(conversation.chat.title or 'New chat')}</h1>\n"
        for message in conversation.on_view:
            yield from _html(message)


def _html(message: Message) -> Iterator[str]:
    def folded(summary: str, text: str) -> str:
        return f"<details><summary>{escape(summary)}</summary>{_plain(text)}</details>\n"

    yield f'<div class="speaker">{_SPEAKERS[message.role]}</div>\n'
    for file in message.attachments:
        yield (
            f'<img alt="{escape(file.name)}" src="{data_url(file.image)}">\n'
            if file.image
            else folded(file.name, file.text)
        )
    if message.reasoning:
        yield folded("Reasoning", message.reasoning)
    yield _MARKDOWN.render(message.content) if message.role == "assistant" else _plain(message.content)


def _plain(text: str) -> str:
    return f'<div class="plain">{escape(text)}</div>\n'
