"""Making or editing a pin: instructions and documents that many chats start from."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from msgspec.structs import replace
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QTabWidget, QWidget

from app.control.models import Models
from app.control.pins import Pins
from app.control.token_count import TokenCount
from app.store.records import Message, PinDraft, PinRecord, pin_draft_of
from app.ui.chat.banners import unsent_strip
from app.ui.chat.editor import dropped_files
from app.ui.dialogs.pin_files import PinFiles
from app.ui.dialogs.pin_options import GreetingPage, ModelPage
from app.ui.dialogs.simple import Dialog
from app.ui.tools.chooser import ToolChooser
from app.ui.widgets import Meter, column, frame, having, label, row, set_flag


class PinDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        pins: Pins,
        models: Models,
        count: TokenCount,
        tools: ToolChooser,
        pin: PinRecord | None = None,
    ) -> None:
        super().__init__(parent, "Edit the pin" if pin else "New pin")
        self.setAcceptDrops(True)
        self._pins = pins
        self._models = models
        self._count = count
        count.setParent(self)
        self._is_new = pin is None
        self._pin = pin or PinRecord("", (), id="")
        self._turns = list(self._pin.messages)
        has_system = bool(self._turns) and self._turns[0].role == "system"
        self._system = self._turns.pop(0) if has_system else Message("system", "")
        self.name = having(QLineEdit(maxLength=200), accessibleName="Name")
        self.instructions = having(
            QPlainTextEdit(tabChangesFocus=True),
            accessibleName="Instructions",
            acceptDrops=False,
            minimumHeight=48,
        )
        self._files = PinFiles(models)
        self.tools = tools
        self.greeting = GreetingPage()
        self.options = ModelPage(models, pins.default_sampling)
        self._kept = unsent_strip("These changes from earlier are not saved yet.", self._discard)
        self._meter = having(Meter("Context used"), maximumWidth=44)
        self._total = label(style="muted")
        self._lay_out()
        self._show(pin_draft_of(self._pin, self._system))
        self._saved = self._draft()  # as the fields give it back, which may round a number
        draft = pins.unsent.pin_draft(self._pin.id)
        self._kept.setVisible(draft is not None)
        self._show(draft or self._saved)
        self._connect()
        self._on_changed()
        self._show_total()
        self.name.setFocus()
        self.resize(600, 540)

    def add_files(self, paths: Iterable[Path]) -> None:
        self._files.add(paths)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_files(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        self.add_files(dropped_files(event.mimeData()))

    def _lay_out(self) -> None:
        about = "Read once in the background, and shared by every chat that you start from it."
        if not self._is_new:
            about = "Its chats stay as they are, until you apply the change to one."
        if self._turns:
            about += f" It also holds {len(self._turns):,} messages."
        pages = QTabWidget()
        pages.addTab(frame("clear", column(self.instructions, self._files, margins=(0, 10))), "Instructions")
        pages.addTab(self.greeting, "Greeting")
        pages.addTab(self.options, "Model and sampling")
        pages.addTab(frame("clear", column(self.tools, margins=(0, 10))), "Tools")
        self.fill(
            label(about, "muted", wrap=True),
            self._kept,
            row(label("Name"), self.name, spacing=10),
            pages,
            confirm="Pin" if self._is_new else "Save",
            beside_buttons=row(self._meter, self._total, spacing=8),
        )

    def _connect(self) -> None:
        self._files.changed.connect(self._name_after_files)
        texts = (self.name.textChanged, self.instructions.textChanged)
        for changed in (
            *texts,
            self._files.changed,
            self.greeting.changed,
            self.options.changed,
            self.tools.changed,
        ):
            changed.connect(self._on_changed)
        self._count.changed.connect(self._show_total)
        self.accepted.connect(self._save)
        self.finished.connect(self._files.stop)

    def _draft(self) -> PinDraft:
        return PinDraft(
            name=self.name.text(),
            text=self.instructions.toPlainText(),
            attachments=self._files.files,
            sampling=self.options.sampling,
            greetings=self.greeting.greetings,
            model=self.options.model,
            tools=self.tools.tools,
        )

    def _show(self, draft: PinDraft) -> None:
        self.name.setText(draft.name)
        self.instructions.setPlainText(draft.text)
        self.greeting.show_greetings(draft.greetings)
        self.tools.show_tools(draft.tools)
        self.options.show_sampling(draft.sampling)
        self.options.set_model(draft.model)
        self._files.set_files(draft.attachments)

    def _discard(self) -> None:
        self._show(self._saved)
        self._kept.hide()

    def _messages(self) -> list[Message]:
        system = replace(
            self._system,
            content=self.instructions.toPlainText(),
            attachments=self._files.files,
            tools=self.tools.tools,
        )
        is_empty = not (system.content.strip() or system.attachments or system.tools)
        return self._turns if is_empty else [system, *self._turns]

    def _name_after_files(self) -> None:
        if self._files.files and not self.name.text():
            path = PurePosixPath(self._files.files[0].name)
            self.name.setText(path.parts[0] if path.parent.name else path.stem)

    def _on_changed(self) -> None:
        draft = self._draft()
        self._pins.unsent.keep_pin_draft(self._pin.id, None if draft == self._saved else draft)
        is_complete = bool(self.name.text().strip() and self._messages())
        self.confirm.setEnabled(is_complete and not self._files.is_reading)
        self._count.count(self._messages())

    def _show_total(self) -> None:
        tokens = self._count.tokens
        context_tokens = self._models.info.context_tokens if self._models.info else 0
        self._meter.setVisible(bool(tokens))
        self._meter.fill(tokens, context_tokens)
        set_flag(self._meter, "over", tokens >= context_tokens)
        self._total.setText(f"{tokens:,} of {context_tokens:,} tokens" if tokens else "")
        self._files.fit(tokens)

    def _save(self) -> None:
        """The draft goes in the same transaction, so that it is gone before the backups are erased."""
        draft = self._draft()
        settings = {"sampling": draft.sampling, "greetings": draft.greetings, "model": draft.model}
        self._pins.unsent.keep_pin_draft(self._pin.id, None)
        try:
            if self._is_new:
                self._pins.create(draft.name.strip(), self._messages(), **settings)
            else:
                self._pins.edit(self._pin, draft.name.strip(), self._messages(), **settings)
        except Exception:
            self._pins.unsent.keep_pin_draft(self._pin.id, draft)
            raise
