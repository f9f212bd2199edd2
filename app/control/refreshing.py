"""Bringing changed files up to date, so that the model reads as little again as it can."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from app.attachments import with_files
from app.control.chat_list import ChatList
from app.control.drafts import Drafts
from app.control.file_watch import FileWatch
from app.control.notices import Notice, Notices
from app.control.pins import Pins
from app.control.readings import Readings
from app.origins import path_of, request_again
from app.store.records import Attachment, Message, PinRecord


class Refreshing(QObject):
    changed = Signal()  # the answer of `outdated_in_chat` or `outdated_in_pin` may be another

    def __init__(self, chats: ChatList, drafts: Drafts, pins: Pins, notices: Notices) -> None:
        super().__init__()
        self._chats = chats
        self._drafts = drafts
        self._pins = pins
        self._notices = notices
        self.watch = FileWatch(chats, pins)
        self._readings = Readings(self)  # each belongs to the pin with that id
        for signal in (self.watch.changed, self._readings.changed, pins.changed):
            signal.connect(self.changed)

    def outdated_in_chat(self) -> dict[Path, Attachment]:
        """Those of the branch on view, unless the draft has their new versions."""
        draft = Message("user", "", attachments=self._drafts.now.attachments)
        files = self.watch.outdated_in([*self._chats.current.on_view, draft])
        return {path: file for path, file in files.items() if not self.watch.is_deleted(path)}

    def outdated_in_pin(self, pin: PinRecord) -> dict[Path, Attachment]:
        return {} if self._readings.of(pin.id) else self.watch.outdated_in(pin.messages)

    def refresh_chat(self) -> None:
        """The new versions go into the next message, so the model reads them and nothing else."""
        self._drafts.read([request_again(path, file) for path, file in self.outdated_in_chat().items()])

    def refresh_pin(self, pin: PinRecord) -> None:
        """The model reads on from the first file that changed. Changed files go last, for the next time."""
        outdated = self.outdated_in_pin(pin)
        deleted = {path: file for path, file in outdated.items() if self.watch.is_deleted(path)}
        requests = [request_again(path, file) for path, file in outdated.items() if path not in deleted]
        if requests:
            self._readings.start(pin.id, requests, partial(self._put_into_pin, pin.id, deleted))
        elif deleted:
            self._put_into_pin(pin.id, deleted, (), [])

    def close(self) -> None:
        self.watch.close()
        self._readings.close()

    def _put_into_pin(
        self, pin_id: str, deleted: dict[Path, Attachment], files: tuple[Attachment, ...], problems: list[str]
    ) -> None:
        if (pin := self._pins.all.get(pin_id)) is None:
            return
        messages = []
        for message in pin.messages:
            kept = [file for file in message.attachments if path_of(file) not in deleted]
            paths = set(map(path_of, kept))
            new = [file for file in files if path_of(file) in paths]
            messages.append(replace(message, attachments=with_files(kept, new)))
        self._pins.edit(pin, pin.name, messages)
        lines = list(problems)
        if names := ", ".join(file.name for file in deleted.values()):
            lines.append(f"No longer on disk, and taken out: {names}.")
        if lines:
            self._notices.show(Notice("\n".join(lines), is_error=bool(problems)))
