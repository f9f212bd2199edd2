"""Making or editing a pin: instructions and documents that many chats start from."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from app.attachments import with_files
from app.control.pins import Pins
from app.control.readings import Readings
from app.documents.document import Request, request_for
from app.store.records import Attachment, Message, PinDraft, PinRecord
from app.ui.chat.banners import ProgressStrip, unsent_strip
from app.ui.chat.chips import Chips, choose_files
from app.ui.chat.editor import dropped_files
from app.ui.dialogs.simple import Dialog
from app.ui.widgets import STRETCH, button, column, having, label, row

_OWNER = "pin"  # of the dialog's readings


class PinDialog(Dialog):
    def __init__(self, parent: QWidget, pins: Pins, pin: PinRecord | None = None) -> None:
        super().__init__(parent, "Edit the pin" if pin else "New pin")
        self.setAcceptDrops(True)
        self._pins = pins
        self._pin = pin
        self._pin_id = pin.id if pin else ""
        messages = pin.messages if pin else ()
        self._system = next(
            (message for message in messages if message.role == "system"), Message("system", "")
        )
        self._turns = [message for message in messages if message.role != "system"]
        self._files = list(self._system.attachments)
        self.name = having(QLineEdit(pin.name if pin else "", maxLength=200), accessibleName="Name")
        self.instructions = having(
            QPlainTextEdit(tabChangesFocus=True), accessibleName="Instructions", acceptDrops=False
        )
        self.instructions.setPlainText(self._system.content)
        self._saved = self._draft()
        self._kept = unsent_strip("These changes from earlier are not saved yet.", self._discard)
        self._chips = Chips(self._set_files, lambda file, request: self._read([request], replacing=file))
        self._problem = label("", "warning", wrap=True)
        self._readings = Readings(self)
        self._progress = ProgressStrip("Reading the files", lambda: self._readings.stop(_OWNER))
        about = "Read once in the background, and shared by every chat that you start from it."
        if pin:
            about = "Chats that were started from this pin stay as they are."
        if self._turns:
            about += f" It also holds {len(self._turns):,} messages."
        add = button(
            "Add documents…", lambda: self.add_files(map(Path, choose_files(self))), icon="paperclip"
        )
        self.fill(
            label(about, "muted", wrap=True),
            self._kept,
            column(label("Name"), self.name),
            column(label("Instructions"), self.instructions),
            self._chips,
            self._progress,
            row(add, STRETCH),
            self._problem,
            confirm="Save" if pin else "Pin",
        )
        draft = pins.unsent.pin_draft(self._pin_id)
        self._kept.setVisible(draft is not None)
        self._show(draft or self._saved)
        for changed in (self.name.textChanged, self.instructions.textChanged, self._readings.changed):
            changed.connect(self._on_changed)
        self.accepted.connect(self._save)
        self.finished.connect(self._readings.close)
        self._readings.progressed.connect(self._show_progress)
        self._show_progress()
        self.resize(560, 460)

    def add_files(self, paths: Iterable[Path]) -> None:
        self._read([request_for(path) for path in paths])

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_files(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        self.add_files(dropped_files(event.mimeData()))

    def _read(self, requests: Sequence[Request], replacing: Attachment | None = None) -> None:
        self._problem.clear()
        self._readings.start(_OWNER, requests, partial(self._on_read, replacing))

    def _show_progress(self) -> None:
        self._progress.show_progress(*self._readings.progress(_OWNER))

    def _on_read(
        self, replacing: Attachment | None, files: tuple[Attachment, ...], problems: list[str]
    ) -> None:
        self._problem.setText("\n".join(problems))
        if files and not self.name.text():
            self.name.setText(Path(files[0].name).stem)
        self._set_files(with_files(self._files, files, replacing))

    def _set_files(self, files: Iterable[Attachment]) -> None:
        self._files = list(files)
        self._chips.show_files(self._files)
        self._on_changed()

    def _draft(self) -> PinDraft:
        return PinDraft("", self.name.text(), self.instructions.toPlainText(), tuple(self._files))

    def _show(self, draft: PinDraft) -> None:
        self.name.setText(draft.name)
        self.instructions.setPlainText(draft.text)
        self._set_files(draft.attachments)

    def _discard(self) -> None:
        self._show(self._saved)
        self._kept.hide()

    def _messages(self) -> list[Message]:
        system = replace(
            self._system, content=self.instructions.toPlainText(), attachments=tuple(self._files)
        )
        return [system, *self._turns] if system.content.strip() or system.attachments else self._turns

    def _on_changed(self) -> None:
        draft = self._draft()
        self._pins.unsent.keep_pin_draft(self._pin_id, None if draft == self._saved else draft)
        is_complete = bool(self.name.text().strip() and self._messages())
        self.confirm.setEnabled(is_complete and not self._readings.of(_OWNER))

    def _save(self) -> None:
        """The draft goes in the same transaction, so that it is gone before the backups are erased."""
        draft = self._draft()
        self._pins.unsent.keep_pin_draft(self._pin_id, None)
        try:
            if self._pin:
                self._pins.edit(self._pin, draft.name.strip(), self._messages())
            else:
                self._pins.create(draft.name.strip(), self._messages())
        except Exception:
            self._pins.unsent.keep_pin_draft(self._pin_id, draft)
            raise
