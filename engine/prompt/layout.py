"""From a rendered chat to its symbols, and to where each segment ends in them."""

import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cache.symbols import Symbols
from engine.messages import Segment
from engine.native.vision import Picture, Vision
from engine.prompt.ends import find_ends
from engine.prompt.tokenizer import Encoded, Tokenizer, unescaped

# A text is tokenized this far past the context. The rest can never be read, so it is only counted.
EXACT_PAST_CONTEXT_TOKENS = 2**17


@dataclass(frozen=True, eq=False)
class Layout:
    symbols: Symbols  # the model can read the images among them for as long as this array lives
    ends: list[int]
    is_estimate: bool = False  # the symbols are then zeros that take no memory

    @property
    def size_bytes(self) -> int:
        return 200 * len(self.ends) + (0 if self.is_estimate else self.symbols.nbytes)


def keep_alive(kept: object, along_with: Symbols) -> None:
    """Until that array and every view of it are gone."""
    weakref.finalize(along_with, lambda _: None, kept)


class Layouter:
    def __init__(self, tokenizer: Tokenizer, vision: Vision | None, context_tokens: int) -> None:
        self._tokenizer = tokenizer
        self._vision = vision
        self._context_tokens = context_tokens

    def lay_out(
        self,
        rendered: str,
        segments: Sequence[Segment],
        anchors: Sequence[str],
        counts_every_message: bool,
    ) -> Layout:
        """`anchors` are as the template was given them, which is escaped."""
        pictures: list[Picture] = []
        contents = [unescaped(anchor).encode(errors="replace") for anchor in anchors]

        def images() -> Iterator[Encoded]:
            for index, segment in enumerate(segments):
                if segment.image and self._vision:
                    pictures.append(self._vision.picture(segment.image))
                    image = self._tokenizer.spell(pictures[-1].symbols)
                    contents[index] = image.text
                    yield image

        encoded = self._tokenizer.encode(rendered, images(), self._context_tokens + EXACT_PAST_CONTEXT_TOKENS)
        if encoded.stopped_at is not None:
            return self._estimate(rendered, segments, anchors, encoded, contents, counts_every_message)
        if pictures:
            keep_alive(pictures, along_with=encoded.symbols)
        return Layout(encoded.symbols, _exact_ends(encoded, contents, segments))

    def _estimate(
        self,
        rendered: str,
        segments: Sequence[Segment],
        anchors: Sequence[str],
        beginning: Encoded,
        contents: Sequence[bytes],
        counts_every_message: bool,
    ) -> Layout:
        """An end depends only on the text before it, so it stays where it is as the chat grows.

        Once a message, or without `counts_every_message` the chat, has filled the context, the rest of it
        is taken to have as many tokens to the character as its beginning.
        """
        offsets = find_ends(rendered, anchors, [segment.role for segment in segments])
        exact = sum(offset <= (beginning.stopped_at or 0) for offset in offsets)
        ends = _exact_ends(beginning, contents[:exact], segments)
        position = ends[-1] if ends else 0
        offset = offsets[exact - 1] if exact else 0
        counted_tokens = counted_characters = 0
        for index in range(exact, len(segments)):
            if counts_every_message and segments[index].role != segments[index - 1].role:
                counted_tokens = counted_characters = 0
            text = rendered[offset : offsets[index]]
            if counted_tokens > self._context_tokens and counted_characters:
                position += len(text) * counted_tokens // counted_characters
            else:
                tokens = self._count(text, segments[index].image)
                position += tokens
                counted_tokens += tokens
                counted_characters += len(text)
            offset = offsets[index]
            ends.append(position)
        total = max(position + self._count(rendered[offset:]), len(beginning.symbols), self._context_tokens)
        return Layout(np.broadcast_to(np.int64(0), total), ends, is_estimate=True)

    def _count(self, text: str, image: bytes = b"") -> int:
        image_tokens = len(self._vision.picture(image).symbols) if image and self._vision else 0
        return self._tokenizer.count(text, self._context_tokens) + image_tokens


def _exact_ends(encoded: Encoded, contents: Sequence[bytes], segments: Sequence[Segment]) -> list[int]:
    offsets = find_ends(encoded.text, contents, [segment.role for segment in segments])
    ends: list[int] = np.searchsorted(encoded.lengths.cumsum(), offsets, side="right").tolist()
    return ends
