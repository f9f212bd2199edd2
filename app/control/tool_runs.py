"""The tool loop in the window: it takes up the calls that a reply waits for, and then lets the reply go."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Qt, Signal

from app.control.chat_list import ChatList
from app.control.models import Models
from app.control.notices import Notice, Notices
from app.control.preferences import Preferences
from app.control.reply_streams import ReplyStreams, Stream
from app.store.message_tree import MessageTree
from app.store.rounds import since_question
from app.tools.loop import Round, ToolLoop
from app.tools.registry import Registry


class ToolRuns(QObject):
    servers_changed = Signal()
    _posted = Signal(object)

    def __init__(
        self,
        chats: ChatList,
        replies: ReplyStreams,
        models: Models,
        preferences: Preferences,
        notices: Notices,
    ) -> None:
        super().__init__()
        self._chats = chats
        self._replies = replies
        self._notices = notices
        self.registry = Registry(preferences, self._posted.emit, self.servers_changed.emit)
        self.loop = ToolLoop(
            self.registry,
            self._on_change,
            self._on_end,
            lambda: models.info,
        )
        self._reminder: Notice | None = None
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)
        replies.calls_due.connect(self._begin)
        replies.ended.connect(self._on_reply_ended)
        chats.path_changed.connect(self._remind)

    def close(self) -> None:
        self.registry.close()

    def _call(self, posted: Callable[[], object]) -> None:
        posted()

    def _begin(self, stream: Stream, is_fresh: bool) -> None:
        last_id = stream.message.parent_id
        assert last_id is not None
        earlier = since_question(stream.conversation.path(last_id))
        rounds = sum(message.role == "assistant" for message in earlier)
        limit = self.registry.limits.rounds
        if is_fresh and rounds % (limit + 1) == 0:
            self._replies.fail(
                stream, f"The model has reached the limit on rounds of calls, which is {limit}."
            )
        else:
            self.loop.begin(stream.conversation, last_id, is_fresh)

    def _on_change(self, round: Round) -> None:
        self._replies.grew.emit(round.call_id)
        self._remind()

    def _on_end(self, round: Round) -> None:
        self._replies.release(round.conversation, round.last_id)
        self._chats.list_changed.emit()

    def _on_reply_ended(self, conversation: MessageTree, reply_id: str) -> None:
        """Stopping or deleting the reply that waits for some calls is what ends them."""
        last_id = conversation.messages[reply_id].parent_id
        others = self._replies.of(conversation.chat.id)
        if last_id and all(stream.message.parent_id != last_id for stream in others):
            self.loop.cancel(last_id)

    def _remind(self) -> None:
        """A call that waits for approval out of sight would otherwise wait unnoticed."""
        if self._reminder:
            self._notices.withdraw(self._reminder)
            self._reminder = None
        waiting = [each for each in self.loop.rounds.values() if each.stage == "approval"]
        on_view = {message.id for message in self._chats.current.on_view} if waiting else set()
        if unseen := next((each for each in waiting if each.call_id not in on_view), None):
            text = f"A call in '{unseen.conversation.chat.title or 'New chat'}' waits for your approval."
            self._reminder = Notice(text, "Show it", partial(self._show, unseen), False)
            self._notices.show(self._reminder)

    def _show(self, round: Round) -> None:
        self._chats.open(round.conversation.chat.id)
        self._chats.go_to(round.call_id)
