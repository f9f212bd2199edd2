"""Finding passages in the searched files of a branch."""

from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from cachetools import LRUCache

from app.passages import words
from app.store.records import Attachment, Passage
from engine.errors import ModelError
from engine.sources.encoder import encoder_path

if TYPE_CHECKING:
    from app.passages.index import PassageIndex
    from app.passages.meaning import Embedder

_KEPT_INDEXES = 3

_Key = tuple[tuple[str, str, tuple[int, ...]], ...]


class Library:
    """Keeps the indexes that were last used. Any thread may search, but only one at a time may `embed`."""

    def __init__(self, models: Path) -> None:
        self._encoder_path = encoder_path(models)
        self._lock = Lock()
        self._indexes: LRUCache[_Key, PassageIndex] = LRUCache(_KEPT_INDEXES)
        self._embedder: Embedder | None = None

    @property
    def has_encoder(self) -> bool:
        return self._encoder_path.exists()

    def index_of(self, files: Sequence[Attachment]) -> "PassageIndex":
        from app.passages.index import PassageIndex  # numpy would slow the window's start

        key = tuple((file.name, file.text, file.page_starts) for file in files)
        with self._lock:
            if key not in self._indexes:
                self._indexes[key] = PassageIndex(files)
            return self._indexes[key]

    def embed(self, files: Sequence[Attachment], proceed: Callable[[float], bool]) -> None:
        """Index them, by meaning too if the encoder is there. Until that is done, searches go by words."""
        index = self.index_of(files)
        if self.has_encoder:
            embedder = self._loaded_embedder()
            if index.vectors is None:
                index.vectors = embedder.of_passages(index.texts(), proceed)

    def search(self, files: Sequence[Attachment], query: str, max_tokens: int) -> tuple[Passage, ...]:
        index = self.index_of(files)
        with self._lock:
            meaning = None
            if self._embedder and index.vectors is not None and words.is_latin(query):
                meaning = self._embedder.of_question(query)
            return index.search(query, max_tokens, meaning)

    def _loaded_embedder(self) -> "Embedder":
        from app.passages.meaning import Embedder  # it loads llama.cpp

        if self._embedder is None:
            try:
                self._embedder = Embedder(self._encoder_path)
            except ModelError as error:
                advice = (
                    f"Documents are searched by words alone. Delete {self._encoder_path} to get it again."
                )
                raise ModelError(f"The embedding model is damaged. {advice}") from error
        return self._embedder
