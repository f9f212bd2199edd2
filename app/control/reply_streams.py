"""Replies that are being written, each into its own message."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from msgspec import structs
from PySide6.QtCore import QObject, QTimer, Signal

from app.control.models import Models
from app.control.preferences import Preferences
from app.control.worker import Worker
from app.store.conversion import converted
from app.store.for_engine import chat_of, engine_message, sampling_of
from app.store.message_tree import MessageTree
from app.store.outline import excerpt
from app.store.records import Message, new_id
from app.store.rounds import unrun_up_to
from app.store.values import NO_FIGURES, StatsRecord
from app.tools.calls import CallCollector
from engine.commands import Generate
from engine.events import Delta, Event, Failed, Finished, Progress, Titled

SAVE_MILLISECONDS = 500
_TITLE_TRIES = 3  # typing the next message cancels the request for a title, so later replies ask again


@dataclass
class Stream:
    conversation: MessageTree
    message_id: str
    number: int  # among the replies that were asked for together, from 0
    load_id: str  # of the model that was in use when it was asked for
    is_send: bool  # it answers a message from the draft, which goes back there if it is refused
    must_go_on: bool  # the model has ended this text once, and may not end it there again
    request: Generate | None = None  # there is none while it waits for an earlier reply of its branch
    is_held: bool = False  # the calls above it have yet to get their results
    progress: Progress | None = None
    excerpt: str = ""  # the reply's first words, as they were when it was last saved
    collector: CallCollector = field(default_factory=CallCollector)

    @property
    def message(self) -> Message:
        return self.conversation.messages[self.message_id]


class ReplyStreams(QObject):
    grew = Signal(str)  # a message id
    excerpt_changed = Signal()  # a reply's first words name its branch
    ended = Signal(object, str)  # the conversation, a message id
    refused = Signal(object, str, str)  # the conversation, the id of the message that was sent, why
    titled = Signal(str, str)  # a chat id, the title
    calls_due = Signal(
        object, bool
    )  # a Stream that waits for calls, and whether the model has just made them

    def __init__(self, worker: Worker, models: Models, preferences: Preferences) -> None:
        super().__init__()
        self._worker = worker
        self._models = models
        self._preferences = preferences
        self.streams: dict[str, Stream] = {}  # by message id
        self._awaiting_title: dict[str, str] = {}  # a chat id, by the id of the reply that asked
        self._saver = QTimer(self, singleShot=True, interval=SAVE_MILLISECONDS)
        self._saver.timeout.connect(self._save)
        worker.broadcast.connect(self._on_broadcast)

    def of(self, chat_id: str) -> list[Stream]:
        return [stream for stream in self.streams.values() if stream.conversation.chat.id == chat_id]

    def start(
        self,
        conversation: MessageTree,
        replies: Sequence[Message],
        is_send: bool = False,
        must_go_on: bool = False,
    ) -> None:
        """The replies are siblings, and already stored. The model goes on from any text that one has.

        They wait for their turn if a reply before them is still being written, or a call has not been run.
        """
        is_held = bool(unrun_up_to(conversation, replies[0].parent_id))
        for number, reply in enumerate(replies):
            stream = Stream(conversation, reply.id, number, self._models.load_id, is_send, must_go_on)
            stream.is_held = is_held
            self.streams[reply.id] = stream
        self._submit(self._next_in_turn(conversation))
        if is_held:
            self.calls_due.emit(self.streams[replies[0].id], False)

    def release(self, conversation: MessageTree, call_id: str) -> None:
        """The calls up to this one have their results. Another model may have been loaded meanwhile."""
        streams = [each for each in self.of(conversation.chat.id) if each.message.parent_id == call_id]
        for stream in streams:
            stream.is_held = False
            stream.load_id = self._models.load_id
        self._submit(self._next_in_turn(conversation))

    def fail(self, stream: Stream, why: str) -> None:
        self._end(stream, state="failed", error=why)

    def wait_of(self, message_id: str) -> Progress | None:
        """What a reply is waiting for, if it has not begun or is paused."""
        stream = self.streams.get(message_id)
        if stream is None or stream.is_held:  # the call's own card tells
            return None
        if stream.request is None:
            return Progress(message_id, "Waiting for the reply before it", 0)
        if stream.progress is None and self._waits_for_load(stream):
            return Progress(message_id, "Waiting for the model", 0)
        return stream.progress

    def stop(self, message_id: str) -> None:
        if (stream := self.streams.get(message_id)) is None:
            return
        if stream.request:
            stream.request.stop.set()
        if stream.request is None or self._waits_for_load(stream):  # the engine hears nothing during a load
            self._end_unbegun(stream)

    def abandon(self, message_id: str) -> None:
        """Stop a reply that is being deleted or cut off by quitting, and hear no more of it."""
        if stream := self.streams.get(message_id):
            if stream.request:
                stream.request.stop.set()
            self._end(stream, state="interrupted")

    def _next_in_turn(self, conversation: MessageTree) -> list[Stream]:
        """Those that wait, although no reply before them is being written."""
        return [
            stream
            for stream in self.of(conversation.chat.id)
            if stream.request is None
            and not stream.is_held
            and not any(each.id in self.streams for each in conversation.path(stream.message.parent_id))
        ]

    def _submit(self, streams: Sequence[Stream]) -> None:
        requests = [self._request_for(stream) for stream in streams]  # first, so that they arrive together
        for stream, request in zip(streams, requests, strict=True):
            if request.wants_title:
                self._awaiting_title[stream.message_id] = stream.conversation.chat.id
            stream.request = request
            self._worker.submit(request, partial(self._on_event, stream))

    def _request_for(self, stream: Stream) -> Generate:
        conversation = stream.conversation
        reply = stream.message
        path = conversation.path(reply.parent_id)
        sampling = sampling_of(conversation.chat, self._preferences.now.defaults.sampling)
        return Generate(
            new_id(),
            chat_of(conversation, path),
            replace(sampling, seed=sampling.seed + stream.number) if sampling.seed >= 0 else sampling,
            begun=engine_message(reply) if reply.content or reply.reasoning else None,
            wants_title=_wants_title(conversation, path),  # each asks, since any may be the last to end
            stop_strings=sampling.stop_strings,
            speculates=self._preferences.now.speculates,
            must_go_on=stream.must_go_on,
            message_id=reply.id,
            load_id=stream.load_id,
        )

    def _waits_for_load(self, stream: Stream) -> bool:
        return self._models.loading is not None and stream.load_id == self._models.loading.id

    def _on_broadcast(self, event: Event) -> None:
        """A chat takes the first title that comes for any of its replies."""
        if not isinstance(event, Titled) or event.id not in self._awaiting_title:
            return
        chat_id = self._awaiting_title[event.id]
        self._awaiting_title = {id: other for id, other in self._awaiting_title.items() if other != chat_id}
        self.titled.emit(chat_id, event.title)

    def _on_event(self, stream: Stream, event: Event) -> None:
        if self.streams.get(stream.message_id) is not stream:  # the window has already ended it
            return
        match event:
            case Progress():
                stream.progress = event
                self.grew.emit(stream.message.id)
            case Delta():
                self._extend(stream, event)
            case Finished():
                self._end(stream, state="done", stats=converted(event.stats, StatsRecord))
            case Failed(message=""):
                self._end_unbegun(stream)
            case Failed():
                self._fail(stream, event)

    def _extend(self, stream: Stream, delta: Delta) -> None:
        so_far = stream.message
        stream.conversation.messages[so_far.id] = structs.replace(
            so_far, content=so_far.content + delta.answer, reasoning=so_far.reasoning + delta.reasoning
        )
        stream.collector.add(delta.calls)
        name = stream.collector.latest_name
        stream.progress = Progress(so_far.id, f"Writing a call to {name}", 0) if name else None
        if not self._saver.isActive():
            self._saver.start()
        self.grew.emit(so_far.id)

    def _fail(self, stream: Stream, failure: Failed) -> None:
        """A message counts as refused once, when the last of its replies has ended and none has any text."""
        self._end(stream, state="failed", error=failure.message)
        if not (failure.refused and stream.is_send):
            return
        question_id = stream.message.parent_id
        replies = stream.conversation.children(question_id)
        if not any(reply.id in self.streams or reply.content or reply.reasoning for reply in replies):
            self.refused.emit(stream.conversation, question_id, failure.message)

    def _end_unbegun(self, stream: Stream) -> None:
        """It was stopped while it waited. One that was to be continued keeps the figures that it had."""
        stats = structs.replace(stream.message.stats or NO_FIGURES, ending="stopped")
        self._end(stream, state="done", stats=stats)

    def _end(self, stream: Stream, **outcome: object) -> None:
        del self.streams[stream.message.id]
        self._store(stream, **outcome)
        follower = self._add_calls(stream)
        waiting = self._next_in_turn(stream.conversation)
        if is_going_well(stream.message):
            self._submit(waiting)
        else:
            for each in waiting:
                self.stop(each.message_id)
        self.ended.emit(stream.conversation, stream.message.id)
        if follower:
            self.calls_due.emit(follower, True)

    def _add_calls(self, stream: Stream) -> Stream | None:
        """Store a reply's calls under it. If the model ended it, the reply to their results waits below."""
        calls = [Message("tool", "", call=call) for call in stream.collector.calls]
        reply = stream.message
        if not calls or reply.state == "interrupted":  # it may be about to be deleted
            return None
        is_whole = reply.state == "done" and reply.stats is not None and reply.stats.ending == "complete"
        is_stopped = (
            stream.request is not None and stream.request.stop.is_set()
        )  # even if too late for the engine
        if is_stopped or not is_whole or any(call.status == "cut" for call in stream.collector.calls):
            stream.conversation.insert_after(reply.id, calls)
            return None
        *_, added = stream.conversation.insert_after(
            reply.id, [*calls, Message("assistant", "", state="streaming")]
        )
        self.streams[added.id] = Stream(
            stream.conversation, added.id, stream.number, stream.load_id, False, False, is_held=True
        )
        return self.streams[added.id]

    def _save(self) -> None:
        for stream in self.streams.values():
            self._store(stream)
            if (latest := excerpt(stream.message)) != stream.excerpt:
                stream.excerpt = latest
                self.excerpt_changed.emit()

    def _store(self, stream: Stream, **outcome: object) -> None:
        message = stream.message
        stream.conversation.change(
            message.id, content=message.content, reasoning=message.reasoning, **outcome
        )


def is_going_well(reply: Message) -> bool:
    if reply.state == "done":
        return reply.stats is None or reply.stats.ending != "stopped"
    return reply.state == "streaming"


def _wants_title(conversation: MessageTree, path: Sequence[Message]) -> bool:
    """Whether the chat is young, and still named after its first words."""
    chat = conversation.chat
    questions = [message for message in path if message.role == "user" and not message.pinned]
    if chat.titled_by_user or not 0 < len(questions) <= _TITLE_TRIES:
        return False
    return chat.title == excerpt(questions[0])
