"""The passages of some files, ranked for a question. The index is in memory, so it leaves nothing on disk."""

import sqlite3
import weakref
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from app.passages import words
from app.passages.cutting import passages_within, spans_of
from app.store.records import Attachment, Passage

Scores = NDArray[np.float64]  # one for each passage

_MEANING_WEIGHT = 8  # of a cosine, beside a score for words that is 1 for the best passage
_NEIGHBOUR_WEIGHTS = (0.05, 0.08, 0.13, 1, 0.13, 0.08, 0.05)  # the text around an answer shares its topic
_SURE_PLACES = 2  # for the best matches in words, since meaning is blind to a name or a number


class PassageIndex:
    """Any thread may search it, but only one at a time."""

    def __init__(self, files: Sequence[Attachment]) -> None:
        self._spans = [span for file in files for span in spans_of(file)]
        self.vectors: NDArray[np.float32] | None = None  # a row for each passage, once all are embedded
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.execute("pragma temp_store = memory")
        self._db.execute(
            """create virtual table passages
               using fts5 (name, text, content='', tokenize='porter unicode61 remove_diacritics 2')"""
        )
        rows = (
            (number, words.indexed(span.file.name), words.indexed(span.text))
            for number, span in enumerate(self._spans)
        )
        with self._db:
            self._db.executemany("insert into passages (rowid, name, text) values (?, ?, ?)", rows)

    def texts(self) -> list[str]:
        return [span.text for span in self._spans]

    def search(
        self, question: str, max_tokens: int, meaning: NDArray[np.float32] | None = None
    ) -> tuple[Passage, ...]:
        """The best first. `meaning` is the question's vector. If nothing matches, there are none."""
        if not self._spans:
            return ()
        scores = self._word_scores(question)
        ranking = _ranking(scores)
        if meaning is not None and self.vectors is not None:
            cosines = np.einsum("ij,j->i", self.vectors, meaning)  # `@` would wake a pool of threads
            ranking = [*ranking[:_SURE_PLACES], *_ranking(scores + _MEANING_WEIGHT * cosines)]
        return passages_within((self._spans[number] for number in dict.fromkeys(ranking)), max_tokens)

    def beginnings(self, max_tokens: int) -> tuple[Passage, ...]:
        """The first passage of each file, then the second of each, and so on."""
        return passages_within(sorted(self._spans, key=lambda span: span.start), max_tokens)

    def _word_scores(self, question: str) -> Scores:
        """BM25, scaled so that the best is 1."""
        scores = np.zeros(len(self._spans))
        if expression := words.expression(question):
            rows = self._db.execute("select rowid, -rank from passages where passages match ?", [expression])
            for number, score in rows:
                scores[number] = score
        return scores / (float(scores.max()) or 1)


def _ranking(scores: Scores) -> list[int]:
    """The numbers of the passages that match at all."""
    margin = len(_NEIGHBOUR_WEIGHTS) // 2
    smoothed = np.convolve(scores, _NEIGHBOUR_WEIGHTS)[margin:-margin]
    best_first = np.argsort(-smoothed, kind="stable")
    return best_first[scores[best_first] > 0].tolist()  # type: ignore[no-any-return]
