"""Every model that can be chosen: those found on this computer, and the remote ones that were added."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs
from PySide6.QtCore import QObject, Signal

from app.control.background import Background
from app.control.preferences import Preferences
from app.folders import Folders
from app.settings import KnownModel

if TYPE_CHECKING:
    from engine.sources.discovery import LocalModel


@dataclass(frozen=True)
class ModelChoice:
    path: str
    name: str
    file: "LocalModel | None" = None  # None for a remote model, and for a file until the search has ended
    host: str = ""  # of a remote model


class ModelLibrary(QObject):
    """Nothing is searched until `scan` is called, since that reads the header of every model."""

    changed = Signal()

    def __init__(self, folders: Folders, preferences: Preferences) -> None:
        super().__init__()
        self._folders = folders
        self._preferences = preferences
        self._background = Background(self)
        self._opened_paths: set[str] = set()
        self.found: dict[str, LocalModel] = {}  # by path, in the order of their names
        self.has_scanned = False
        self.problem = ""

    @property
    def choices(self) -> list[ModelChoice]:
        """The most recently used come first. A file that cannot be loaded is left out."""
        used = self._preferences.now.models
        choices = []
        for path in dict.fromkeys([*reversed(used), *self.found]):
            file = self.found.get(path)
            remote = used[path].remote if path in used else None
            is_missing = self.has_scanned and not (file or remote)
            if not is_missing and not (file and file.flaw and not file.flaw.can_load):
                choices.append(ModelChoice(path, self.name_of(path), file, remote.host if remote else ""))
        return choices

    def has(self, path: str) -> bool:
        return path in self.found or path in self._preferences.now.models

    def name_of(self, path: str) -> str:
        return self.known(path).name or Path(path).stem

    def known(self, path: str) -> KnownModel:
        """What is remembered of a model, completed by what the search found."""
        known = self._preferences.now.known_model(path, self._folders)
        file = self.found.get(path)
        if file is None:
            return known
        options = known.options
        # Ollama keeps a projector apart from its model, where the engine would not look for it.
        if file.source == "Ollama" and not options.projector:
            options = replace(options, projector=file.projector)
        return structs.replace(known, name=file.name, options=options)

    def scan(self, opened_path: str = "") -> None:
        """Search again. A file that the user has opened stays in the list until Branchline ends."""
        self._opened_paths.add(opened_path)
        settings = self._preferences.now
        added = [*settings.model_folders, settings.download_folder, *settings.models, *self._opened_paths]

        def work() -> "list[LocalModel]":
            from engine.sources.discovery import find_models

            return find_models(self._folders.models, filter(None, added))

        self._background.run(work, self._on_found, self._on_failure)

    def close(self) -> None:
        self._background.close()

    def _on_found(self, models: "list[LocalModel]") -> None:
        self.found = {model.path: model for model in models}
        self.has_scanned = True
        self.problem = ""
        self.changed.emit()

    def _on_failure(self, problem: str) -> None:
        self.problem = problem
        self.changed.emit()
