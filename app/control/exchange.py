"""Importing and exporting in the background, on a database connection of their own."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from app.control.background import Background, Result
from app.control.chat_list import ChatList
from app.control.filing import Filing
from app.control.notices import Notice, Notices
from app.control.pins import Pins
from app.store.message_tree import MessageTree
from app.store.store import Store

if TYPE_CHECKING:
    from app.exchange.outcome import Outcome


class Exchange(QObject):
    changed = Signal()
    skipped_wanted = Signal(str)

    def __init__(self, database: Path, chats: ChatList, pins: Pins, filing: Filing, notices: Notices) -> None:
        super().__init__()
        self._database = database
        self._chats = chats
        self._pins = pins
        self._filing = filing
        self._notices = notices
        self._imports = Background(self)
        self._exports = Background(self)  # so that none waits for an import
        self._stop = Event()
        self.importing = ""  # the name of what is being imported
        self.fraction = 0.0

    def import_from(self, path: Path, restore_deleted: bool = False) -> None:
        def proceed(fraction: float) -> bool:
            if fraction - self.fraction > 0.005:
                self.fraction = fraction
                self.changed.emit()
            return not self._stop.is_set()

        def work(store: Store) -> "Outcome":
            from app.exchange.importing import import_from

            self.importing = path.name
            self.fraction = 0
            self.changed.emit()
            return import_from(path, store, proceed, restore_deleted)

        self._stop.clear()
        self._imports.run(self._connected(work), partial(self._on_imported, path), self._on_failure)

    def export_library(self, path: Path) -> None:
        def work(store: Store) -> None:
            from app.exchange.commands import export_library

            export_library(path, store, self._database.parent)

        self._chats.leaving.emit()  # so that the draft is stored
        self._export(self._connected(work), path)

    def export_chats(self, ids: Sequence[str], path: Path) -> None:
        """The export reads a copy, since a chat may go on meanwhile, and a temporary one is in no file."""
        conversations = filter(None, map(self._chats.find, ids))
        copies = [MessageTree(each.store, each.chat, each.every_message()) for each in conversations]
        folder_ids = {copy.chat.folder_id for copy in copies}
        folders = [folder for folder in self._filing.folders.values() if folder.id in folder_ids]

        def work() -> None:
            from app.exchange.exporting import export_to

            export_to(path, copies, folders=folders)

        self._export(work, path)

    def stop(self) -> None:
        self._stop.set()

    def close(self) -> None:
        self.stop()
        self._imports.close()
        self._exports.close()

    def _export(self, work: Callable[[], None], path: Path) -> None:
        exported = Notice(f"Exported to {path}.", is_error=False)
        self._exports.run(work, lambda _: self._notices.show(exported), self._notices.error)

    def _connected(self, work: Callable[[Store], Result]) -> Callable[[], Result]:
        def run() -> Result:
            with closing(Store(self._database)) as store:
                return work(store)

        return run

    def _on_imported(self, path: Path, outcome: "Outcome") -> None:
        self._end()
        show = (lambda: self.skipped_wanted.emit("\n".join(outcome.skipped))) if outcome.skipped else None
        restore = ("Bring them back", lambda: self.import_from(path, restore_deleted=True))
        more = (restore,) if outcome.deleted else ()
        self._notices.show(Notice(outcome.summary(), "Show which", show, is_error=False, more=more))

    def _on_failure(self, message: str) -> None:
        self._end()
        self._notices.error(message)

    def _end(self) -> None:
        self.importing = ""
        self._chats.reload()
        self._pins.reload()
        self._filing.reload()
        self.changed.emit()
