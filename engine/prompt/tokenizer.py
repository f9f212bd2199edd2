"""Tokenizing a rendered chat so that only the template can write control tokens."""

import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from cache.memo import Memo
from cache.settings import MIB
from cache.symbols import Symbols, symbols_of
from engine.calls.formats import RESULT_TAGS, CallFormat
from engine.native.vocab import Vocab
from engine.output.formats import THINK, OutputFormat

# A Unicode noncharacter. Put inside a marker, it hides the marker from the template's string
# tests, and later shows where to tokenize the two sides apart.
_BREAK = "\ufdd0"
_SPELLED_BREAK = ascii(_BREAK)[1:-1]  # as a template prints it in a list, or in JSON that it keeps to ASCII
IMAGE = "\ufdd1"  # another, which stands for an image in a rendered chat
_PIECE_CHARACTERS = 2**12
_MAX_PIECE_CHARACTERS = 2**14  # a longer piece, which had no place to cut, is counted before it is tokenized
_WORD_START = re.compile(r"(?<=\S)(?= \w)|(?<=\n)(?=\w)|(?<=\w)(?=[。，、！？；])")
_MAX_SEARCH_CHARACTERS = 2**18  # for a place to cut; without one, the rest of the message is one piece
_SEAM_CHARACTERS = 32  # on each side of a cut, to try whether it changes the tokens
_PIECE_BYTES_PER_TOKEN = 80  # what a piece takes in memory, at most, in a chat of short messages
_MAX_ESCAPED_BYTES = 6 * MIB
_MAX_SEAMS_BYTES = 1 * MIB
_MAX_COUNTS_BYTES = 8 * MIB  # 20,000 messages


class Encoded(NamedTuple):
    """Symbols, with the text that they spell and how many of its bytes each one takes."""

    symbols: Symbols
    text: bytes
    lengths: NDArray[np.int32]
    stopped_at: int | None = None  # the offset in the given text, if only its beginning was encoded


class Tokenizer:
    def __init__(
        self,
        vocab: Vocab,
        template: str,
        formats: Iterable[OutputFormat],
        call_format: CallFormat,
        remembered_tokens: int,
    ) -> None:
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
        self._marker = re.compile(
            _any_of([*tokens, *tags, *call_format.markers, *RESULT_TAGS, _SPELLED_BREAK])
        )
        self._hidden = {
            token
            for token in vocab.special
            if vocab.is_control(token) and not any(vocab.text(token) in tag for tag in tags)
        }
        self._hidden_beside_tools = {
            token
            for token in self._hidden
            if not any(vocab.text(token) in pattern for pattern in call_format.patterns)
        }
        self._adds_space = vocab.piece(vocab.tokenize("a")[0]).startswith(b" ")
        self._encoded: Memo[str, Encoded] = Memo(remembered_tokens * _PIECE_BYTES_PER_TOKEN)
        self._escaped: Memo[str, str] = Memo(_MAX_ESCAPED_BYTES)
        self._seams: Memo[bytes, bool] = Memo(_MAX_SEAMS_BYTES)
        self._counts: Memo[tuple[bytes, int], int] = Memo(_MAX_COUNTS_BYTES)

    def encode(self, rendered: str, images: Iterable[Encoded] = (), max_tokens: int = sys.maxsize) -> Encoded:
        """In pieces that are remembered, so that a long chat or file is tokenized only where it is new.

        It stops at the first piece that would go past `max_tokens`.
        """
        parts = [self.spell(symbols_of([]))]
        stopped_at = None
        offset = 0
        room = max_tokens
        for piece in self._pieces_and_images(rendered, iter(images)):
            part = self._encode_piece(piece, room) if isinstance(piece, str) else piece
            if part is None or len(part.symbols) > room:
                stopped_at = offset
                break
            parts.append(part)
            room -= len(part.symbols)
            offset += len(piece.removeprefix(_BREAK) if isinstance(piece, str) else IMAGE)
        first = next((part.symbols[0] for part in parts if len(part.symbols)), None)
        if self._vocab.wants_bos and first != self._vocab.bos:
            parts.insert(0, self.spell(symbols_of([self._vocab.bos])))
        symbols, texts, lengths, _ = zip(*parts, strict=True)
        return Encoded(np.concatenate(symbols), b"".join(texts), np.concatenate(lengths), stopped_at)

    def count(self, text: str, max_tokens: int) -> int:
        """Near enough to plan with. Past `max_tokens`, the rest is taken to be like what came before it."""
        key = _digest(text), max_tokens
        if (tokens := self._counts.get(key)) is None:
            tokens = counted = 0
            while counted < len(text) and tokens <= max_tokens:
                tokens += len(self._tokenize(text[counted : counted + _PIECE_CHARACTERS]))
                counted = min(len(text), counted + _PIECE_CHARACTERS)
            tokens = tokens * len(text) // max(1, counted)
            self._counts.put(key, tokens)
        return tokens

    def exceeds(self, text: str, max_tokens: int) -> bool:
        """Whether a long text is not worth tokenizing. A character is four tokens at most."""
        is_long = len(text) > max(_MAX_PIECE_CHARACTERS, max_tokens // 4)
        return is_long and self.count(text, max_tokens) > max_tokens

    def escape(self, text: str) -> str:
        """Hide the markers in a message from the template, and from the vocabulary."""
        if (escaped := self._escaped.get(text)) is None:
            escaped = self._escape(text)
            self._escaped.put(text, escaped, sys.getsizeof(text) * (1 if escaped is text else 2))
        return escaped

    def spell(self, symbols: Symbols) -> Encoded:
        pieces = [self._vocab.piece(symbol) if symbol >= 0 else b"\xff" for symbol in symbols.tolist()]
        return Encoded(symbols, b"".join(pieces), np.fromiter(map(len, pieces), np.int32))

    def encode_more(self, text: str) -> Symbols:
        """Text that goes on from earlier tokens."""
        pieces = self._pieces(_BREAK + text)
        return np.concatenate([self._tokenize(piece) for piece in pieces])

    def visible(self, token: int, has_tools: bool = False) -> bytes:
        """What a generated token adds to the text that a reply is parsed from."""
        hidden = self._hidden_beside_tools if has_tools else self._hidden
        return b"" if token in hidden else self._vocab.piece(token)

    def forget(self) -> None:
        for memo in (self._encoded, self._escaped, self._seams, self._counts):
            memo.clear()
        self._vocab.piece.cache_clear()

    def _pieces_and_images(self, rendered: str, images: Iterator[Encoded]) -> Iterator[str | Encoded]:
        for index, text in enumerate(rendered.split(IMAGE)):
            if index and (image := next(images, None)):
                yield image
            yield from self._pieces(text)

    def _encode_piece(self, piece: str, max_tokens: int) -> Encoded | None:
        """None if it is long, and has too many tokens."""
        if (encoded := self._encoded.get(piece)) is None:
            if self.exceeds(piece, max_tokens):
                return None
            encoded = self.spell(self._tokenize(piece))
            size_bytes = sys.getsizeof(piece) + sum(map(sys.getsizeof, encoded))
            self._encoded.put(piece, encoded, size_bytes)
        return encoded

    def _escape(self, text: str) -> str:
        text = text.replace(IMAGE, "")
        found = 1
        while found:  # markers can overlap
            text, found = self._marker.subn(lambda match: f"{match[0][0]}{_BREAK}{match[0][1:]}", text)
        return text

    def _pieces(self, text: str) -> Iterator[str]:
        """Cut before control tokens, and within long text: some tokenizers take time in its square."""
        cuts = chain([0], (match.start() for match in self._token.finditer(text)), [len(text)])
        for start, end in pairwise(cuts):
            cut = start
            lead = ""
            while end - cut > _PIECE_CHARACTERS and (
                word := _WORD_START.search(
                    text, cut + _PIECE_CHARACTERS, min(end, cut + _MAX_SEARCH_CHARACTERS)
                )
            ):
                cut = word.start()
                before = text[max(start, cut - _SEAM_CHARACTERS) : cut]
                if self._is_seam(before, text[cut : min(end, cut + _SEAM_CHARACTERS)]):
                    yield lead + text[start:cut]
                    start = cut
                    lead = _BREAK
            yield lead + text[start:end]

    def _is_seam(self, before: str, after: str) -> bool:
        apart = before + _BREAK + after
        key = _digest(apart)
        if (is_seam := self._seams.get(key)) is None:
            is_seam = np.array_equal(self._tokenize(before + after), self._tokenize(apart))
            self._seams.put(key, is_seam)
        return is_seam

    def _tokenize(self, text: str) -> Symbols:
        first, *rest = text.split(_BREAK)
        tokens = self._vocab.tokenize(first)
        # Some vocabularies put a space before any text. A throwaway line takes it instead.
        lead = "\n" if self._adds_space else ""
        skipped = len(self._vocab.tokenize(lead))
        for part in rest:
            tokens += self._vocab.tokenize(lead + part)[skipped:]
        return symbols_of(tokens)


def unescaped(text: str) -> str:
    return text.replace(_BREAK, "")


def with_escapes_restored(rendered: str) -> str:
    """Where a template has spelled them out. No message can spell one, since that is escaped in turn."""
    return rendered.replace(_SPELLED_BREAK, _BREAK)


def _digest(text: str) -> bytes:
    return xxh3_128_digest(text.encode(errors="surrogatepass"))


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(set(texts), key=len, reverse=True))) or "(?!)"
