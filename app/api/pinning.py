"""The first messages of a request as a pin. A pin holds text and images, and knows nothing of tools."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from app.api.completion import Completion
from app.api.errors import ApiError
from app.store import records
from app.store.for_engine import engine_messages
from app.store.outline import excerpt
from app.store.records import Attachment, PinRecord
from engine.messages import Image, Message

# Templates put the tools at the very start of the prompt, so a pin without them would never be used.
_NO_TOOLS = "A pin cannot hold tools, their calls or their results. Send `pin_messages` without them."


def pin_to_make(
    completion: Completion, messages: Sequence[Message], day: datetime, pins: Mapping[str, PinRecord]
) -> PinRecord | None:
    count = completion.pinned_messages
    if not count:
        return None
    if completion.tools:
        raise ApiError(400, _NO_TOOLS, "pin_messages")
    pinned = tuple(map(_record_of, messages[:count]))
    id = completion.pin_ids[count - 1]
    if id in pins:
        return None
    return PinRecord(excerpt(pinned[0]), pinned, id, day, completion.thinking, completion.effort)


def as_pins_hold_them(
    completion: Completion, messages: Sequence[Message], pins: Mapping[str, PinRecord]
) -> list[Message]:
    """A pin has each message's images ahead of its text, and the prompt must begin as the pin does."""
    held = [count for count, id in enumerate(completion.pin_ids, 1) if id in pins]
    count = max([completion.pinned_messages, *held])
    return [*engine_messages(map(_record_of, messages[:count])), *messages[count:]]


def _record_of(message: Message) -> records.Message:
    if message.role == "tool" or message.calls:
        raise ApiError(400, _NO_TOOLS, "pin_messages")
    images = [Attachment("An image", image=part.data) for part in message.parts if isinstance(part, Image)]
    return records.Message(message.role, message.text, message.reasoning, tuple(images), id=message.id)
