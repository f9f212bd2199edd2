"""The message being written: its files, its saving, and what sending it would cost."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from app.attachments import text_attachment, with_files
from app.control.chat_list import ChatList
from app.control.lookup import Lookup
from app.control.models import Models
from app.control.notices import Notices
from app.control.preferences import Preferences
from app.control.readings import Readings
from app.control.reply_streams import ReplyStreams
from app.control.worker import Worker
from app.documents.document import Request, request_for
from app.passages.questions import for_model
from app.passages.sizes import fitted, fitted_to_server, whole_tokens
from app.store.for_engine import chat_of, engine_message, sampling_of
from app.store.records import Attachment, Draft, Message, new_id
from app.store.shortening import takes_summaries
from engine.commands import Estimate
from engine.errors import RefusedError
from engine.events import Estimated, Event

TYPING_MILLISECONDS = 40  # shorter than the gap between two keys, so that Enter finds the draft read
DWELL_MILLISECONDS = 300  # longer than a chat is on view while the user passes through the list
SAVE_MILLISECONDS = 400


class Drafts(QObject):
    replaced = Signal()  # by something other than typing
    changed = Signal()
    files_changed = Signal()
    folder_given = Signal(object)  # the path of a folder, from which the user is to choose files

    def __init__(
        self,
        chats: ChatList,
        worker: Worker,
        replies: ReplyStreams,
        models: Models,
        preferences: Preferences,
        notices: Notices,
        lookup: Lookup,
    ) -> None:
        super().__init__()
        self._chats = chats
        self._worker = worker
        self._models = models
        self._notices = notices
        self._replies = replies
        self._preferences = preferences
        self.lookup = lookup
        self.now = chats.current.chat.draft or Draft()
        self.cost: Estimated | None = None
        self._estimate_id = ""  # of the latest estimate of the draft's cost
        self._edit: tuple[Message, str] | None = None  # the message in whose editor the user is, and its text
        self.readings = Readings(self)  # each belongs to the chat with that id
        self.readings.changed.connect(self._on_readings_changed)
        self._pause = QTimer(self, singleShot=True)
        self._saver = QTimer(self, singleShot=True)
        self._pause.timeout.connect(self._estimate)
        self._saver.timeout.connect(self.save)
        chats.leaving.connect(self.save)
        chats.opened.connect(self._load)
        for signal in (chats.list_changed, models.changed):
            signal.connect(self._estimate_after_dwelling)
        worker.broadcast.connect(self._on_event)

    @property
    def files_pending(self) -> bool:
        """Whether the open chat waits for a file."""
        return bool(self.readings.of(self._chats.current.chat.id))

    def set_text(self, text: str) -> None:
        if text != self.now.text:
            self._set(Draft(text, self.now.attachments))

    def set_edit(self, message: Message, text: str) -> None:
        """While a message's editor is in use, the chat up to it is read ahead in the draft's place."""
        self._edit = message, text
        self._pause.start(TYPING_MILLISECONDS)

    def end_edit(self) -> None:
        self._edit = None
        self._estimate_after_dwelling()

    def read_now(self) -> None:
        """The branch on view was just made from another, so it is read as one that is in use."""
        self._edit = None
        self._estimate(is_changed=True)

    def set_attachments(self, attachments: Iterable[Attachment]) -> None:
        self.cost = None
        self._estimate_id = ""
        self._set(Draft(self.now.text, tuple(attachments)))
        self.files_changed.emit()

    def attach(self, paths: Iterable[Path]) -> None:
        requests = []
        for path in paths:
            if path.is_dir():
                self.folder_given.emit(path)
            else:
                requests.append(request_for(path))
        self.read(requests)

    def attach_image(self, content: bytes) -> None:
        self.read([Request("Pasted image", content=content)])

    def attach_text(self, text: str) -> None:
        try:
            self.set_attachments([*self.now.attachments, text_attachment("Pasted text", text)])
        except RefusedError as error:
            self._notices.error(str(error), self._chats.current.chat.id)

    def read(self, requests: Sequence[Request], replacing: Attachment | None = None) -> None:
        chat_id = self._chats.current.chat.id
        self.readings.start(chat_id, requests, partial(self._on_read, chat_id, replacing))

    def read_again(self, file: Attachment, request: Request) -> None:
        self.read([request], replacing=file)

    def stop_reading(self) -> None:
        self.readings.stop(self._chats.current.chat.id)

    def clear(self) -> None:
        self._set(Draft())
        self.save()
        self.replaced.emit()

    def add_to(self, chat_id: str, more: Draft) -> None:
        """The text goes ahead of the draft's own text, and the files after its own files."""
        self.save()
        if conversation := self._chats.find(chat_id):
            draft = conversation.chat.draft or Draft()
            text = "\n\n".join(filter(None, (more.text, draft.text)))
            conversation.change_chat(draft=Draft(text, draft.attachments + more.attachments))
            self._load()

    def save(self) -> None:
        if (self.now or None) != self._chats.current.chat.draft:
            self._chats.current.change_chat(draft=self.now or None)

    def close(self) -> None:
        self._pause.stop()
        self._saver.stop()
        self.readings.close()
        self.lookup.indexing.close()
        self.save()

    def _set(self, draft: Draft) -> None:
        self.now = draft
        self._edit = None
        self._pause.start(TYPING_MILLISECONDS)
        if not self._saver.isActive():  # not put off by further typing
            self._saver.start(SAVE_MILLISECONDS)
        self.changed.emit()

    def _load(self) -> None:
        self.cost = None
        self._estimate_id = ""
        self._set(self._chats.current.chat.draft or Draft())
        self.replaced.emit()

    def _estimate_after_dwelling(self) -> None:
        self._pause.start(DWELL_MILLISECONDS)

    def _estimate(self, is_changed: bool = False) -> None:
        conversation = self._chats.current
        settings = self._preferences.now
        if self._edit and self._edit[0].id in conversation.messages:
            original, text = self._edit
            history = conversation.path(original.parent_id)
            # Until the text changes, only the history is read, so that the cache loses nothing.
            is_new_question = original.role == "user" and text != original.content
            draft = (
                Message("user", text, attachments=original.attachments)
                if is_new_question
                else Message("user", "")
            )
            id = new_id()
        else:
            history = conversation.on_view
            files = for_model(self.now.attachments, self._models.info)
            draft = Message("user", self.now.text, attachments=files)
            id = new_id()
            self._estimate_id = id
        self.lookup.expect([*history, draft])
        is_at_rest = not self._replies.of(conversation.chat.id)
        ahead = settings.read_ahead and is_at_rest
        summarizes = settings.summarizes and is_at_rest and not self._edit and takes_summaries(history)
        max_tokens = sampling_of(conversation.chat, settings.defaults.sampling).max_tokens
        chat = chat_of(conversation, [*history, draft])  # the draft's files may bring tools
        chat = replace(chat, messages=chat.messages[:-1])
        self._worker.submit(
            Estimate(id, chat, engine_message(draft), ahead, max_tokens, is_changed, summarizes)
        )

    def _on_readings_changed(self) -> None:
        self._chats.awaiting_files = self.readings.owners()
        self.changed.emit()

    def _on_read(
        self, chat_id: str, replacing: Attachment | None, files: tuple[Attachment, ...], problems: list[str]
    ) -> None:
        self.save()
        if files and (conversation := self._chats.find(chat_id)):
            draft = conversation.chat.draft or Draft()
            attachments = fitted_to_server(with_files(draft.attachments, files, replacing), self._models.info)
            conversation.change_chat(draft=Draft(draft.text, attachments) or None)
            if conversation is self._chats.current:
                self.set_attachments(attachments)
        info = self._models.info
        if info and not info.sees_images and any(file.image for file in files):
            problems.append(f"{info.name} cannot see images. Load a model that can before you send this.")
        if problems:
            self._notices.error("\n".join(problems), chat_id)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Estimated) and event.id == self._estimate_id:
            self.cost = event
            self._search_what_does_not_fit(event)
            self.changed.emit()

    def _search_what_does_not_fit(self, cost: Estimated) -> None:
        info = self._models.info
        if cost.fits or info is None or info.is_remote:
            return
        files = self.now.attachments
        shorter = fitted(files, info.context_tokens, sum(whole_tokens(files, cost.draft_tokens)))
        if shorter != files:
            self.set_attachments(shorter)
            self.lookup.announce(self._chats.current.chat.id, until=self.replaced)
