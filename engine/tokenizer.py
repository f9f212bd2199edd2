"""Tokenizing a rendered chat so that only the template can write control tokens."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cache.symbols import Symbols, symbols_of
from engine.native.vocab import Vocab
from engine.reasoning import THINK, ReasoningFormat

# A Unicode noncharacter. Put inside a marker, it hides the marker from the template's string
# tests, and later shows where to tokenize the two sides apart.
_BREAK = "\ufdd0"
IMAGE = "\ufdd1"  # another, which stands for an image in a rendered chat
_REMEMBERED_CHUNKS = 2**15
_PIECE_CHARACTERS = 2**16
_SEAM = re.compile(r"\S\n(?=\w)")  # no token reaches across it


class Encoded(NamedTuple):
    """Symbols, with the text that they spell and how many of its bytes each one takes."""

    symbols: Symbols
    text: bytes
    lengths: NDArray[np.int32]


class Tokenizer:
    def __init__(self, vocab: Vocab, template: str, reasoning: ReasoningFormat) -> None:
        self._vocab = vocab
        special = {vocab.text(token): vocab.is_control(token) for token in vocab.special}
        # Other special tokens are ordinary text to the model, such as runs of spaces or HTML tags.
        tokens = [
            text
            for text, control in special.items()
            if len(text.strip()) > 1 and (control or text in template)
        ]
        tags = [*THINK.tags, *reasoning.tags]
        self._token = re.compile(_any_of(tokens))
        self._marker = re.compile(_any_of(tokens + tags))
        self._hidden = {
            token
            for token in vocab.special
            if vocab.is_control(token) and not any(vocab.text(token) in tag for tag in tags)
        }
        self._adds_space = vocab.piece(vocab.tokenize("a")[0]).startswith(b" ")
        self._chunk = lru_cache(_REMEMBERED_CHUNKS)(lambda chunk: self.spell(self._tokenize_chunk(chunk)))
        self.escape = lru_cache(_REMEMBERED_CHUNKS)(self._escape)

    def encode(self, rendered: str, images: Sequence[Encoded] = ()) -> Encoded:
        """In chunks between control tokens, so that a long chat is tokenized only where it is new."""
        parts: list[Encoded] = []
        for index, text in enumerate(rendered.split(IMAGE)):
            parts += images[index - 1 : index] if index else ()
            cuts = [0, *(match.start() for match in self._token.finditer(text)), len(text)]
            parts += (self._chunk(text[start:end]) for start, end in pairwise(cuts))
        first = next((part.symbols[0] for part in parts if len(part.symbols)), None)
        if self._vocab.wants_bos and first != self._vocab.bos:
            parts.insert(0, self.spell(symbols_of([self._vocab.bos])))
        symbols, texts, lengths = zip(*parts, strict=True)
        return Encoded(np.concatenate(symbols), b"".join(texts), np.concatenate(lengths))

    def spell(self, symbols: Symbols) -> Encoded:
        pieces = [self._vocab.piece(symbol) if symbol >= 0 else b"\xff" for symbol in symbols.tolist()]
        return Encoded(symbols, b"".join(pieces), np.fromiter(map(len, pieces), np.int32))

    def encode_more(self, text: str) -> Symbols:
        """Text that goes on from earlier tokens."""
        return self._tokenize_chunk(_BREAK + text)

    def unescape(self, text: str) -> str:
        return text.replace(_BREAK, "")

    def visible(self, token: int) -> bytes:
        """What a generated token adds to the reply."""
        return b"" if token in self._hidden else self._vocab.piece(token)

    def forget(self) -> None:
        self._chunk.cache_clear()
        self.escape.cache_clear()

    def _escape(self, text: str) -> str:
        text, found = text.replace(IMAGE, ""), 1
        while found:  # markers can overlap
            text, found = self._marker.subn(lambda match: f"{match[0][0]}{_BREAK}{match[0][1:]}", text)
        return text

    def _tokenize_chunk(self, chunk: str) -> Symbols:
        first, *rest = (piece for part in chunk.split(_BREAK) for piece in _pieces(part))
        tokens = self._vocab.tokenize(first)
        # Some vocabularies put a space before any text. A throwaway line takes it instead.
        lead = "\n" if self._adds_space else ""
        skipped = len(self._vocab.tokenize(lead))
        for part in rest:
            tokens += self._vocab.tokenize(lead + part)[skipped:]
        return symbols_of(tokens)


def _pieces(text: str) -> Iterator[str]:
    """Some of llama.cpp's tokenizers take time in the square of a text's length."""
    start = 0
    while seam := _SEAM.search(text, start + _PIECE_CHARACTERS):
        yield text[start : seam.end()]
        start = seam.end()
    yield text[start:]


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(set(texts), key=len, reverse=True))) or "(?!)"
