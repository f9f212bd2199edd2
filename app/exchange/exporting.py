"""Writing chats out. The file's extension picks the format."""

from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

from app.exchange import own
from app.markdown.html import html_of
from app.markdown.writing import fenced, literal, with_fence_closed
from app.passages.quoting import quoted
from app.store.message_tree import MessageTree
from app.store.records import Attachment, ChatFolder, Message, PinRecord
from app.store.tool_values import CallRecord
from engine.errors import RefusedError
from engine.images import data_url

_SPEAKERS = {"system": "System prompt", "user": "You", "assistant": "Assistant", "tool": "Tool call"}
_SUMMARY = "Summary of the chat so far"
_OUTCOMES = {
    "unrun": "not run",
    "sent": "no result",
    "failed": "failed",
    "denied": "denied",
    "cut": "cut off",
}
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
pre { direction: ltr } .language { font-size: .85rem; opacity: .65; margin-bottom: -.8rem }
blockquote { margin-inline: 0; padding-inline-start: .7rem; border-inline-start: 3px solid #8886 }
ul, ol { padding-inline-start: 1.9rem } ul > .task-list-item { list-style: none }
math[display=block] { margin: .8rem 0; padding: .2rem 0; overflow-x: auto }
mtd[columnalign=left] { text-align: left } mtd[columnalign=right] { text-align: right }
menclose[notation=box] { border: 1px solid; padding: .2rem }
</style>
"""


def export_to(
    path: Path,
    conversations: Iterable[MessageTree],
    pins: Iterable[PinRecord] = (),
    folders: Iterable[ChatFolder] = (),
) -> None:
    """JSON takes whole trees, pins and folders. Markdown and HTML take the branch on view of each chat."""
    match path.suffix.lower():
        case ".json":
            parts: Iterable[bytes] = own.encode(conversations, pins, folders)
        case ".md" | ".markdown":
            parts = (text.encode() for each in conversations for text in markdown_of(each))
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


def markdown_of(conversation: MessageTree, is_whole: bool = True) -> Iterator[str]:
    """Unless it is whole, it has no reasoning, and only the names of files."""
    yield f"# {literal(conversation.chat.title or 'New chat')}\n\n"
    for message in conversation.on_view:
        yield f"## {_SPEAKERS[message.role]}\n\n"
        for file in message.attachments:
            yield _file_in_markdown(file) if is_whole else literal(file.name)
            yield "\n\n"
        if message.passages and not message.call and is_whole:
            yield f"Passages:\n\n{fenced(quoted(message.passages))}\n\n"
        if message.reasoning and is_whole:
            yield f"Reasoning:\n\n{fenced(message.reasoning)}\n\n"
        if message.tools:
            yield f"{literal(_tool_names(message))}\n\n"
        if call := message.call:
            yield f"{literal(_call_title(call))}\n\n{fenced(call.arguments)}\n\n{fenced(message.content)}\n\n"
        else:
            yield f"{with_fence_closed(message.content)}\n\n"
        if (summary := message.summary) and not summary.is_refused:
            yield f"## {_SUMMARY}\n\n{with_fence_closed(summary.text)}\n\n"


def _tool_names(message: Message) -> str:
    return f"Tools: {', '.join(tool.name for tool in message.tools)}"


def _call_title(call: CallRecord) -> str:
    return f"{call.name} ({_OUTCOMES[call.status]})" if call.status in _OUTCOMES else call.name


def _file_in_markdown(file: Attachment) -> str:
    name = literal(file.name)
    return f"![{name}]({data_url(file.image)})" if file.image else f"{name}:\n\n{fenced(file.text)}"


def _page(title: str, conversations: Iterable[MessageTree]) -> Iterator[str]:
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
    if message.passages and not message.call:
        yield folded("Passages", quoted(message.passages))
    if message.reasoning:
        yield folded("Reasoning", message.reasoning)
    if message.tools:
        yield _plain(_tool_names(message))
    if message.call:
        yield folded(_call_title(message.call), f"{message.call.arguments}\n\n{message.content}")
    elif message.content:
        yield html_of(message.content) if message.role == "assistant" else _plain(message.content)
    if (summary := message.summary) and not summary.is_refused:
        yield folded(_SUMMARY, summary.text)


def _plain(text: str) -> str:
    return f'<div class="plain" dir="auto">{escape(text)}</div>\n'
