"""The settings in force. A change is saved and announced at once."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from app.settings import LARGEST_ZOOM, SMALLEST_ZOOM, load_settings, save_settings
from cache.settings import CacheSettings


class Preferences(QObject):
    cache_changed = Signal()
    defaults_changed = Signal()
    presets_changed = Signal()
    look_changed = Signal()
    unsaved = Signal(object)  # an OSError

    def __init__(self, path: Path, cache_flags: dict[str, int]) -> None:
        super().__init__()
        self._path = path
        self._cache_flags = dict(cache_flags)
        self.now, self.load_notice = load_settings(path)
        self._is_saved = True

    @property
    def cache(self) -> CacheSettings:
        return self.now.cache_settings(self._cache_flags)

    def change(self, **changes: Any) -> None:
        before = self.now
        self.now = replace(self.now, **changes)
        if (before.theme, before.zoom_percent) != (self.now.theme, self.now.zoom_percent):
            self.look_changed.emit()
        if before.defaults != self.now.defaults:
            self.defaults_changed.emit()
        if before.presets != self.now.presets:
            self.presets_changed.emit()
        if before != self.now:
            self._is_saved = False
            self.save()

    def zoom_by(self, percent: int) -> None:
        self.change(zoom_percent=max(SMALLEST_ZOOM, min(LARGEST_ZOOM, self.now.zoom_percent + percent)))

    def save(self) -> bool:
        """False if the settings hold only until Branchline ends."""
        try:
            if not self._is_saved:
                save_settings(self._path, self.now)
                self._is_saved = True
        except OSError as error:
            self.unsaved.emit(OSError(f"Could not save the settings ({error.strerror})."))
        return self._is_saved

    def set_cache(self, name: str, value: int) -> None:
        self.change_cache({name: value})

    def change_cache(self, values: dict[str, int]) -> None:
        """From now on these values apply, even if flags on the command line gave others."""
        self._cache_flags = {name: flag for name, flag in self._cache_flags.items() if name not in values}
        self.change(cache=self.now.cache | values)
        self.cache_changed.emit()

    def reset_cache(self) -> None:
        self._cache_flags = {}
        self.change(cache={})
        self.cache_changed.emit()
