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
from engine.output.formats import THINK, OutputFormat

# A Unicode noncharacter. Put inside a marker, it hides the marker from the template's string
# tests, and later shows where to tokenize the two sides apart.
_BREAK = "\ufdd0"
IMAGE = "\ufdd1"  # another, which stands for an image in a rendered chat
_REMEMBERED_TEXTS = 2**15
_PIECE_CHARACTERS = 2**12
_WORD_START = re.compile(r"(?<=\S)(?= \w)|(?<=\n)(?=\w)")
_SEAM_CHARACTERS = 32  # on each side of a cut, to try whether it changes the tokens


class Encoded(NamedTuple):
    """Symbols, with the text that they spell and how many of its bytes each one takes."""

    symbols: Symbols
    text: bytes
    lengths: NDArray[np.int32]


class Tokenizer:
    def __init__(self, vocab: Vocab, template: str, formats: Iterable[OutputFormat]) -> None:
        self._vocab = vocab
        special = {vocab.text(token): vocab.is_control(token) for token in vocab.special}
        # Other special tokens are ordinary text to the model, such as runs of spaces or HTML tags.
        tokens = [
            text
            for text, control in special.items()
            if len(text.strip()) > 1 and (control or text in template)
        ]
        tags = [marker for format in (THINK, *formats) for marker in format.markers]
        self._token = re.compile(_any_of(tokens))
        self._marker = re.compile(_any_of(tokens + tags))
        self._hidden = {
            token
            for token in vocab.special
            if vocab.is_control(token) and not any(vocab.text(token) in tag for tag in tags)
        }
        self._adds_space = vocab.piece(vocab.tokenize("a")[0]).startswith(b" ")
        self._piece = lru_cache(_REMEMBERED_TEXTS)(lambda piece: self.spell(self._tokenize(piece)))
        self._is_seam = lru_cache(_REMEMBERED_TEXTS)(self._try_seam)
        self.escape = lru_cache(_REMEMBERED_TEXTS)(self._escape)

    def encode(self, rendered: str, images: Sequence[Encoded] = ()) -> Encoded:
        """In pieces that are remembered, so that a long chat or file is tokenized only where it is new."""
        parts: list[Encoded] = []
        for index, text in enumerate(rendered.split(IMAGE)):
            parts += images[index - 1 : index] if index else ()
            parts += map(self._piece, self._pieces(text))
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
        pieces = self._pieces(_BREAK + text)
        return np.concatenate([self._tokenize(piece) for piece in pieces])

    def visible(self, token: int) -> bytes:
        """What a generated token adds to the reply."""
        return b"" if token in self._hidden else self._vocab.piece(token)

    def forget(self) -> None:
        for remembered in (self._piece, self._is_seam, self.escape):
            remembered.cache_clear()

    def _escape(self, text: str) -> str:
        text, found = text.replace(IMAGE, ""), 1
        while found:  # markers can overlap
            text, found = self._marker.subn(lambda match: f"{match[0][0]}{_BREAK}{match[0][1:]}", text)
        return text

    def _pieces(self, text: str) -> Iterator[str]:
        """Cut before control tokens, and within long text: some tokenizers take time in its square."""
        cuts = [0, *(match.start() for match in self._token.finditer(text)), len(text)]
        for start, end in pairwise(cuts):
            cut, lead = start, ""
            while end - cut > _PIECE_CHARACTERS and (
                word := _WORD_START.search(text, cut + _PIECE_CHARACTERS, end)
            ):
                cut = word.start()
                before = text[max(start, cut - _SEAM_CHARACTERS) : cut]
                if self._is_seam(before, text[cut : min(end, cut + _SEAM_CHARACTERS)]):
                    yield lead + text[start:cut]
                    start, lead = cut, _BREAK
            yield lead + text[start:end]

    def _try_seam(self, before: str, after: str) -> bool:
        return np.array_equal(self._tokenize(before + after), self._tokenize(before + _BREAK + after))

    def _tokenize(self, text: str) -> Symbols:
        first, *rest = text.split(_BREAK)
        tokens = self._vocab.tokenize(first)
        # Some vocabularies put a space before any text. A throwaway line takes it instead.
        lead = "\n" if self._adds_space else ""
        skipped = len(self._vocab.tokenize(lead))
        for part in rest:
            tokens += self._vocab.tokenize(lead + part)[skipped:]
        return symbols_of(tokens)


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(set(texts), key=len, reverse=True))) or "(?!)"
