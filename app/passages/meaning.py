"""Turning passages and questions into vectors, by which they are compared in meaning."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from engine.native.cores import performance_cores
from engine.native.embedding import Encoder

Vectors = NDArray[np.float32]

_KEPT_VECTORS = 20_000  # of 1.5 kB each: some 4,000 pages


class Embedder:
    """One thread may embed passages while another embeds a question, since each has an encoder of its own."""

    def __init__(self, path: Path) -> None:
        self._for_questions = Encoder(path, threads=1)
        self._for_passages = Encoder(path, threads=max(1, performance_cores().count // 2))
        self._known: LRUCache[bytes, Vectors] = LRUCache(_KEPT_VECTORS)

    def of_question(self, text: str) -> Vectors:
        return self._for_questions.encode(text)

    def of_passages(self, texts: Sequence[str], proceed: Callable[[float], bool]) -> Vectors | None:
        """`proceed` is told the progress. If it answers False, the next call goes on from there."""
        vectors = np.empty((len(texts), self._for_passages.width), np.float32)
        for number, text in enumerate(texts):
            if not proceed(number / len(texts)):
                return None
            key = xxh3_128_digest(text.encode(errors="replace"))
            if key not in self._known:
                self._known[key] = self._for_passages.encode(text)
            vectors[number] = self._known[key]
        return vectors
