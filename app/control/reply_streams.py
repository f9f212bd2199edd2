"""Replies that are being written, each into its own conversation."""

from collections import Counter
from dataclasses import dataclass

from msgspec import structs
from PySide6.QtCore import QObject, QTimer, Signal

from app.control.models import Models
from app.control.preferences import Preferences
from app.control.worker import Worker
from app.store.for_engine import chat_of, engine_message
from app.store.message_tree import MessageTree
from app.store.outline import excerpt
from app.store.records import Message
from engine.commands import Generate
from engine.events import Delta, Event, Failed, Finished, Progress, Titled

SAVE_MILLISECONDS = 500
_TITLE_TRIES = 3  # typing the next message calls off the asking for a title


@dataclass
class Stream:
    conversation: MessageTree
    request: Generate
    is_send: bool
    progress: Progress | None = None


class ReplyStreams(QObject):
    grew = Signal(str)  # a message id
    ended = Signal(object, str)  # the conversation, a message id
    refused = Signal(object, str, str)  # the conversation, the id of the message that was sent, why
    titled = Signal(str, str)  # a chat id, the title

    def __init__(self, worker: Worker, models: Models, preferences: Preferences) -> None:
        super().__init__()
        self._worker, self._preferences = worker, preferences
        self._models = models
        self._abandoned: Counter[str] = Counter()  # requests that have yet to end; Continue uses the id again
        self.streams: dict[str, Stream] = {}
        self._awaiting_title: dict[str, str] = {}
        self._saver = QTimer(self, singleShot=True, interval=SAVE_MILLISECONDS)
        self._saver.timeout.connect(self._save)
        worker.told.connect(self._on_event)

    def of(self, chat_id: str) -> Stream | None:
        return next(
            (stream for stream in self.streams.values() if stream.conversation.chat.id == chat_id), None
        )

    def start(self, conversation: MessageTree, reply: Message, is_send: bool = False) -> None:
        """The reply is already stored. If it has text, the model goes on from there."""
        chat, path = conversation.chat, conversation.path(reply.parent_id)
        questions = [message for message in path if message.role == "user" and not message.pinned]
        wants_title = 0 < len(questions) <= _TITLE_TRIES and chat.title == excerpt(questions[0])
        request = Generate(
            reply.id,
            chat_of(conversation, path),
            chat.sampling or self._preferences.now.defaults.sampling,
            begun=engine_message(reply) if reply.content or reply.reasoning else None,
            wants_title=wants_title and not chat.titled_by_user,
            load_id=self._models.load_id,
        )
        if request.wants_title:
            self._awaiting_title[reply.id] = chat.id
        self.streams[reply.id] = Stream(conversation, request, is_send)
        self._worker.send(request)

    def waits_for_load(self, stream: Stream) -> bool:
        return self._models.loading is not None and stream.request.load_id == self._models.loading.id

    def stop(self, chat_id: str) -> None:
        if (stream := self.of(chat_id)) is None:
            return
        if self.waits_for_load(stream):  # the engine hears nothing until the load ends
            self.abandon(stream.request.id)
        else:
            stream.request.stop.set()

    def abandon(self, id: str) -> None:
        """Stop a reply and hear no more of it."""
        if stream := self.streams.get(id):
            stream.request.stop.set()
            self._abandoned[id] += 1
            self._end(stream, state="interrupted")

    def _on_event(self, event: Event) -> None:
        match event:
            case Finished(id) | Failed(id) if id in self._abandoned:
                self._abandoned -= Counter([id])
            case Delta(id) if id in self._abandoned:
                pass
            case Titled(id, title) if id in self._awaiting_title:
                self.titled.emit(self._awaiting_title.pop(id), title)
            case Progress(id) if id in self.streams:
                self.streams[id].progress = event
                self.grew.emit(id)
            case Delta(id, reasoning, answer) if id in self.streams:
                messages = self.streams[id].conversation.messages
                so_far = messages[id]
                messages[id] = structs.replace(
                    so_far, content=so_far.content + answer, reasoning=so_far.reasoning + reasoning
                )
                self.streams[id].progress = None
                if not self._saver.isActive():
                    self._saver.start()
                self.grew.emit(id)
            case Finished(id, stats) if id in self.streams:
                self._end(self.streams[id], state="done", stats=stats)
            case Failed(id, message, refused=refused) if id in self.streams:
                stream = self.streams[id]
                self._end(stream, state="failed" if message else "interrupted", error=message)
                if refused and message and stream.is_send:
                    self.refused.emit(stream.conversation, stream.request.chat.messages[-1].id, message)

    def _end(self, stream: Stream, **outcome: object) -> None:
        del self.streams[stream.request.id]
        self._store(stream, **outcome)
        self.ended.emit(stream.conversation, stream.request.id)

    def _save(self) -> None:
        for stream in self.streams.values():
            self._store(stream)

    def _store(self, stream: Stream, **outcome: object) -> None:
        message = stream.conversation.messages[stream.request.id]
        stream.conversation.change(
            message.id, content=message.content, reasoning=message.reasoning, **outcome
        )
