"""The messages of a chat, and the parts that they are made of."""

from collections.abc import Iterable
from typing import Literal, Self

from msgspec import Struct

Role = Literal["system", "user", "assistant"]


class Text(Struct, frozen=True):
    text: str


class Image(Struct, frozen=True):
    data: bytes  # a PNG or JPEG file


class Reasoning(Struct, frozen=True):
    """What the model thought before the text that follows."""

    text: str


Part = Text | Image | Reasoning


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
    def has_image(self) -> bool:
        return any(isinstance(part, Image) for part in self.parts)


class Segment(Struct, frozen=True):
    """One text or one image of a message. A prompt marks where each ends, so the cache can resume there."""

    id: str  # of its message
    role: Role
    content: str
    reasoning: str = ""
    pinned: bool = False
    edited: bool = False
    image: bytes = b""  # in place of content


def segments_of(messages: Iterable[Message]) -> tuple[Segment, ...]:
    segments = []
    for message in messages:
        reasoning = ""
        for part in message.parts:
            if isinstance(part, Reasoning):
                reasoning += part.text
            elif isinstance(part, Image):
                segments.append(Segment(message.id, message.role, "", "", message.pinned, image=part.data))
            else:
                is_edited = message.edited and part is message.parts[-1]  # the files before it are not
                segments.append(
                    Segment(message.id, message.role, part.text, reasoning, message.pinned, is_edited)
                )
                reasoning = ""
    return tuple(segments)
