"""Ids for the messages of clients, which send none."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from xxhash import xxh3_128_hexdigest

from app.store.records import ENDPOINT_PREFIX
from engine.messages import Image, Message, Tool, ToolResult


def digest(value: object) -> str:
    return xxh3_128_hexdigest(msgspec.msgpack.encode(value, order="sorted"))


def digest_of_tools(tools: Sequence[Tool]) -> str:
    return digest([(tool.name, tool.description, tool.parameters) for tool in tools if not tool.deferred])


def digest_of_message(message: Message) -> str:
    """Of what it says, however a client formats it.

    Reasoning and the ids of calls are left out, since clients drop the one and replace the other.
    """
    calls = [(call.name, _parsed(call.arguments)) for call in message.calls]
    results = [part.text for part in message.parts if isinstance(part, ToolResult)]
    images = [part.data for part in message.parts if isinstance(part, Image)]
    return digest([message.role, message.text.strip(), calls, results, images])


def ids_of(messages: Sequence[Message], tools: Sequence[Tool]) -> list[str]:
    """An id for each message, and a last one for the reply to them.

    A message is named after the conversation up to its end. A reply is named after what came before it
    alone, because its id is needed before it is written. When the client sends the reply back, it gets
    the same id, which shows that the request continues the conversation.
    """
    ids = []
    conversation = digest_of_tools(tools)
    for message in messages:
        before = conversation
        conversation = digest([before, digest_of_message(message)])
        ids.append(_reply_id(before) if message.role == "assistant" else ENDPOINT_PREFIX + conversation)
    return [*ids, _reply_id(conversation)]


def _reply_id(digest_before: str) -> str:
    return f"{ENDPOINT_PREFIX}{digest_before}:reply"


def _parsed(arguments: str) -> bytes:
    with suppress(ValueError, RecursionError):
        return msgspec.json.encode(msgspec.json.decode(arguments), order="sorted")
    return arguments.encode()
