"""Noticing that files which a pin or the open chat holds have changed on disk."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication

from app.control.background import Background
from app.control.chat_list import ChatList
from app.control.pins import Pins
from app.origins import digest_of, watched_files
from app.store.records import Attachment, Message

_PAUSE_MILLISECONDS = 400


class _Look(NamedTuple):
    """What a file was like when it was last looked at."""

    stamp: tuple[int, int] | None  # its size and time; None if it was not there
    digest: str = ""
    is_deleted: bool = False  # it is gone from an attached folder that is still there


class FileWatch(QObject):
    """It looks whenever the user comes back to the window or to a chat, and holds no file open meanwhile."""

    changed = Signal()

    def __init__(self, chats: ChatList, pins: Pins) -> None:
        super().__init__()
        self._chats = chats
        self._pins = pins
        self._looks: dict[Path, _Look] = {}
        self._outdated: set[tuple[Path, str]] = set()  # each with the digest of the version that was attached
        self._background = Background(self)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self.look)
        chats.path_changed.connect(self._look_soon)
        pins.changed.connect(self._look_soon)
        if isinstance(application := QGuiApplication.instance(), QGuiApplication):
            application.applicationStateChanged.connect(self._on_application_state)
        self._look_soon()

    def outdated_in(self, messages: Iterable[Message]) -> dict[Path, Attachment]:
        """The files that have been changed or deleted since these messages last had them."""
        if not self._outdated:
            return {}
        files = watched_files(messages).items()
        return {path: file for path, file in files if (path, file.digest) in self._outdated}

    def is_deleted(self, path: Path) -> bool:
        return path in self._looks and self._looks[path].is_deleted

    def look(self) -> None:
        conversation = self._chats.current
        draft = Message(
            "user", "", attachments=conversation.chat.draft.attachments if conversation.chat.draft else ()
        )
        holders = [conversation.on_view, [draft], *(pin.messages for pin in self._pins.all.values())]
        files = [pair for messages in holders for pair in watched_files(messages).items()]
        if files or self._outdated:
            self._background.run(
                partial(_look_at, dict(files), self._looks), partial(self._take, files), bool
            )

    def close(self) -> None:
        self._pause.timeout.disconnect()
        self._background.close()

    def _look_soon(self) -> None:
        if not self._pause.isActive():
            self._pause.start()

    def _on_application_state(self, state: Qt.ApplicationState) -> None:
        if state == Qt.ApplicationState.ApplicationActive:
            self._look_soon()

    def _take(self, files: list[tuple[Path, Attachment]], looks: dict[Path, _Look]) -> None:
        self._looks = looks
        outdated = {
            (path, file.digest)
            for path, file in files
            if looks[path].is_deleted or looks[path].digest not in ("", file.digest)
        }
        if outdated != self._outdated:
            self._outdated = outdated
            self.changed.emit()


def _look_at(files: dict[Path, Attachment], earlier: dict[Path, _Look]) -> dict[Path, _Look]:
    """A file is read only if its size or its time is new."""
    looks = {}
    for path, file in files.items():
        try:
            status = path.stat()
        except FileNotFoundError:
            top, is_in_folder, _ = file.name.partition("/")
            looks[path] = _Look(None, is_deleted=bool(is_in_folder) and Path(file.directory, top).is_dir())
        except (OSError, ValueError):
            looks[path] = _Look(None)
        else:
            stamp = status.st_size, status.st_mtime_ns
            is_known = path in earlier and earlier[path].stamp == stamp and earlier[path].digest
            looks[path] = earlier[path] if is_known else _Look(stamp, digest_of(path))
    return looks
