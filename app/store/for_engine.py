"""Stored chats, messages and pins as the engine takes them."""

from collections.abc import Iterable, Sequence
from itertools import groupby, starmap

from msgspec.structs import replace

from app.passages.quoting import file_parts
from app.passages.tools import definitions as document_tools
from app.store.conversion import converted
from app.store.message_tree import MessageTree
from app.store.records import ENDPOINT_PREFIX, ChatRecord, Message, PinRecord
from app.store.rounds import tools_of
from app.store.shortening import engine_summary
from app.store.tool_values import CallRecord, ToolRecord
from engine import messages as engine
from engine.chat import Adapter, Chat, Sampling
from engine.commands import Pin

_WITHOUT_RESULT = {
    "unrun": "This call was not run.",
    "sent": "No result came. The call may have taken effect.",
}


def engine_message(message: Message) -> engine.Message:
    """Its files come ahead of its text, so that an edit of the text reuses them."""
    if message.call:
        return _result_of(message, message.call)
    parts = file_parts(message)
    if message.reasoning:
        parts.append(engine.Reasoning(message.reasoning))
    parts.append(engine.Text(message.content))
    return engine.Message(message.id, message.role, tuple(parts), message.pinned, message.edited)


def engine_messages(messages: Iterable[Message]) -> tuple[engine.Message, ...]:
    """A call is stored with its result, but the engine takes it as a part of the reply that made it."""
    taken: list[engine.Message] = []
    for is_round, run in groupby(messages, lambda message: message.call is not None):
        if not is_round:
            taken += map(engine_message, run)
            continue
        whole = [(each, each.call) for each in run if each.call and each.call.status != "cut"]
        if not whole:
            continue
        has_reply = bool(taken) and taken[-1].role == "assistant"
        reply = taken.pop() if has_reply else engine.Message(whole[0][0].id, "assistant", ())
        calls = (engine.ToolCall(call.id, call.name, call.arguments) for _, call in whole)
        taken.append(replace(reply, parts=(*reply.parts, *calls)))
        taken += starmap(_result_of, whole)
    return tuple(taken)


def engine_tools(tools: Iterable[ToolRecord]) -> tuple[engine.Tool, ...]:
    return tuple(engine.Tool(tool.name, tool.description, tool.parameters) for tool in tools)


def segment_owners(messages: Iterable[Message]) -> list[str]:
    """The id of each segment's message. A reply's figures count in segments."""
    return [segment.id for segment in engine.segments_of(engine_messages(messages))]


def chat_of(conversation: MessageTree, messages: Sequence[Message]) -> Chat:
    record = conversation.chat
    return Chat(
        record.title or "New chat",
        engine_messages(messages),
        record.date,
        record.thinking,
        conversation.store.temporary,
        tuple(converted(adapter, Adapter) for adapter in record.steering),
        record.effort,
        _tools_for(messages),
        engine_summary(messages),
    )


def sampling_of(chat: ChatRecord, default: Sampling) -> Sampling:
    return converted(chat.sampling, Sampling) if chat.sampling else default


def pin_command(pin: PinRecord, new: bool = False, temporary: bool = False) -> Pin:
    messages = engine_messages(pin.messages)
    tools = _tools_for([replace(message, pinned=True) for message in pin.messages])  # as its chats have them
    chat = Chat(pin.name, messages, pin.date, pin.thinking, temporary, effort=pin.effort, tools=tools)
    return Pin(pin.id, chat, new, from_program=is_from_endpoint(pin))


def is_from_endpoint(pin: PinRecord) -> bool:
    return all(message.id.startswith(ENDPOINT_PREFIX) for message in pin.messages)


def unseen_ids(path: list[Message]) -> set[str]:
    """The messages that the model did not see when it wrote the latest reply on this path."""
    figures = (message.stats for message in reversed(path) if message.stats and message.stats.has_figures)
    stats = next(figures, None)
    if stats is None or stats.left_out[0] == stats.left_out[1]:
        return set()
    return set(segment_owners(path)[slice(*stats.left_out)])


def _tools_for(path: Sequence[Message]) -> tuple[engine.Tool, ...]:
    return engine_tools(tools_of(path)) + document_tools(path)


def _result_of(message: Message, call: CallRecord) -> engine.Message:
    """A text file of a result is for the user alone: it is the whole of one that was cut short."""
    result = engine.ToolResult(call.id, _WITHOUT_RESULT.get(call.status, message.content))
    images = (engine.Image(file.image) for file in message.attachments if file.image)
    return engine.Message(message.id, "tool", (result, *images), message.pinned, message.edited)
