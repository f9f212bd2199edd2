"""Looking models up on Hugging Face, and fetching one. The hub's library is imported when first asked."""

from collections.abc import Callable
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from app.control.background import Background
from app.control.notices import Notice, Notices
from app.control.preferences import Preferences

if TYPE_CHECKING:
    from engine.sources.hub import Offer


class Downloads(QObject):
    changed = Signal()
    arrived = Signal(str)  # the model's path
    wanted = Signal(str)  # the user asks to see a model that has arrived
    _began = Signal()

    def __init__(self, own_folder: Path, preferences: Preferences, notices: Notices) -> None:
        super().__init__()
        self._own_folder = own_folder
        self._preferences = preferences
        self._notices = notices
        self.lookups = Background(self)
        self._transfers = Background(self)
        self._stop = Event()
        self.offer: Offer | None = None  # the one that is being downloaded
        self.fraction = 0.0
        self.problem = ""

    @property
    def folder(self) -> Path:
        return Path(self._preferences.now.download_folder or self._own_folder)

    def choose_folder(self, folder: Path) -> None:
        """What was downloaded before stays where it is, and in the list of models."""
        now = self._preferences.now
        searched = dict.fromkeys(filter(None, (*now.model_folders, now.download_folder)))
        chosen = "" if folder == self._own_folder else str(folder)
        self._preferences.change(download_folder=chosen, model_folders=tuple(searched))
        self.changed.emit()

    def look_up(
        self, text: str, then: Callable[["list[str] | list[Offer]"], None], otherwise: Callable[[str], None]
    ) -> None:
        """A repository's name or link gives its files, and other text gives repositories."""

        def work() -> "list[str] | list[Offer]":
            from engine.sources import hub

            repository = hub.repository_in(text)
            return hub.offers(repository) if repository else hub.search(text)

        self.lookups.run(work, then, otherwise)

    def start(self, offer: "Offer") -> None:
        folder = self.folder / offer.repository

        def proceed(fraction: float) -> bool:
            if fraction - self.fraction > 0.002:
                self.fraction = fraction
                self.changed.emit()
            return not self._stop.is_set()

        def work() -> Path:
            from engine.sources import hub

            return hub.download(offer.repository, offer.files, folder, proceed)[0]

        self._began.emit()
        self._stop.clear()
        self.offer = offer
        self.fraction = 0
        self.problem = ""
        self._transfers.run(work, self._on_arrival, self._on_failure)
        self.changed.emit()

    def stop(self) -> None:
        """What has arrived is kept, and the same download goes on from there."""
        self._stop.set()

    def close(self) -> None:
        self.stop()
        self.lookups.close()
        self._transfers.close()

    def _on_arrival(self, path: Path) -> None:
        self.offer = None
        self._notices.show(
            Notice(f"Downloaded {path.name}.", "Show", lambda: self.wanted.emit(str(path)), False)
        )
        self.changed.emit()
        self.arrived.emit(str(path))

    def _on_failure(self, message: str) -> None:
        self.offer = None
        self.problem = message
        if message:
            self._notices.error(message, until=(self._began,))
        self.changed.emit()
