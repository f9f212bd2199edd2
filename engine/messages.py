"""The messages of a chat, and the parts that they are made of."""

from collections.abc import Iterable
from typing import Literal, Self

from msgspec import Struct

Role = Literal["system", "user", "assistant", "tool"]


class Text(Struct, frozen=True):
    text: str


class Image(Struct, frozen=True):
    data: bytes  # a PNG or JPEG file


class Reasoning(Struct, frozen=True):
    """What the model thought before the text that follows."""

    text: str


class ToolCall(Struct, frozen=True):
    """Part of an assistant's message, after its text."""

    id: str
    name: str
    arguments: str  # a JSON object


class ToolResult(Struct, frozen=True):
    """Part of a message whose role is "tool". Images that the tool returned follow it."""

    call_id: str
    text: str


Part = Text | Image | Reasoning | ToolCall | ToolResult


class Tool(Struct, frozen=True):
    """What the model is told about a tool. The engine never runs one."""

    name: str
    description: str = ""
    parameters: str = "{}"  # a JSON schema
    strict: bool = False  # a schema that cannot be enforced in full is refused, and not loosened
    deferred: bool = False  # it may be called, but the prompt does not list it: some message describes it


class Message(Struct, frozen=True):
    id: str
    role: Role
    parts: tuple[Part, ...]
    pinned: bool = False  # stays in view when the chat outgrows the context
    edited: bool = False

    @classmethod
    def of(cls, id: str, role: Role, text: str, reasoning: str = "") -> Self:
        """A message without files."""
        return cls(id, role, (Reasoning(reasoning), Text(text)) if reasoning else (Text(text),))

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def reasoning(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Reasoning))

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(part for part in self.parts if isinstance(part, ToolCall))

    @property
    def has_image(self) -> bool:
        return any(isinstance(part, Image) for part in self.parts)


class Segment(Struct, frozen=True):
    """One part of a message, with the reasoning before it. The cache can resume where a segment ends."""

    id: str  # of its message
    role: Role
    content: str
    reasoning: str = ""
    pinned: bool = False
    edited: bool = False
    image: bytes = b""  # in place of content
    call: ToolCall | None = None  # in place of content
    call_id: str = ""  # of the call whose result the content is

    def emptied(self) -> "Segment":
        """It keeps its place in the chat, but adds nothing to the prompt."""
        return Segment(self.id, "user" if self.role == "tool" else self.role, "")


def segments_of(messages: Iterable[Message]) -> tuple[Segment, ...]:
    segments = []
    for message in messages:
        id = message.id
        reasoning = ""
        for part in message.parts:
            match part:
                case Reasoning():
                    reasoning += part.text
                case Image():
                    role = "user" if message.role == "tool" else message.role  # few templates take it there
                    segments.append(Segment(id, role, "", "", message.pinned, image=part.data))
                case ToolResult():
                    segments.append(Segment(id, "tool", part.text, "", message.pinned, call_id=part.call_id))
                case ToolCall():
                    segments.append(Segment(id, message.role, "", reasoning, message.pinned, call=part))
                    reasoning = ""
                case Text():
                    is_edited = message.edited and part is message.parts[-1]  # the files before it are not
                    segments.append(
                        Segment(id, message.role, part.text, reasoning, message.pinned, is_edited)
                    )
                    reasoning = ""
    return tuple(segments)
