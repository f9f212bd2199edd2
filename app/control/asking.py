"""Asking for replies in the open chat, stopping them, and keeping one of several."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal

from app.control.alternatives import Alternatives
from app.control.chat_list import ChatList
from app.control.drafts import Drafts
from app.control.models import Models
from app.control.notices import Notice, Notices
from app.control.reply_streams import ReplyStreams
from app.store.message_tree import MessageTree
from app.store.records import Draft, Message

_REPLY = Message("assistant", "", state="streaming")


class Asking(QObject):
    count_changed = Signal()

    def __init__(
        self,
        chats: ChatList,
        drafts: Drafts,
        replies: ReplyStreams,
        alternatives: Alternatives,
        models: Models,
        notices: Notices,
    ) -> None:
        super().__init__()
        self._chats = chats
        self._drafts = drafts
        self._replies = replies
        self._alternatives = alternatives
        self._models = models
        self._notices = notices
        self.count = 1  # of the replies that are asked for at once
        self._busy_notice = Notice("This chat's reply is still being written.", "Stop it", self.stop, False)
        replies.refused.connect(self._take_back)
        replies.ended.connect(self._on_ended)
        chats.opened.connect(lambda: notices.withdraw(self._busy_notice))

    @property
    def is_busy(self) -> bool:
        return bool(self._replies.of(self._chats.current.chat.id))

    @property
    def can_ask(self) -> bool:
        return self._models.can_reply

    @property
    def alternatives(self) -> list[Message]:
        """The replies that stand side by side at the end of the branch on view."""
        return self._alternatives.on_view(self._chats.current)

    def set_count(self, count: int) -> None:
        self.count = count
        self.count_changed.emit()

    def require_ready(self) -> bool:
        """False, with a notice that says why, if the open chat cannot be answered now."""
        if not self._require_model():
            return False
        if self.is_busy:
            self._notices.show(self._busy_notice)
        return not self.is_busy

    def ask(
        self, parent_id: str | None, questions: Sequence[Message] = (), count: int = 0, is_send: bool = False
    ) -> None:
        """Add the questions and their replies. The caller has checked `require_ready`."""
        conversation = self._chats.current
        count = count or self.count
        self._notices.dismiss_error()
        followed = next((reply for reply in self.alternatives if reply.id == parent_id), None)
        if followed:
            self._alternatives.settle(conversation, followed)
        replies = conversation.append(parent_id, [*questions, _REPLY], [_REPLY] * (count - 1))[-count:]
        self._replies.start(conversation, replies, is_send)
        if count > 1:
            self._alternatives.offer(conversation, replies)
        self._chats.announce_path()

    def resume(self, reply: Message) -> None:
        """An alternative may go on while those beside it are still being written."""
        conversation = self._chats.current
        is_alternative = any(other.id == reply.id for other in self.alternatives)
        is_ready = self._require_model() if is_alternative else self.require_ready()
        if not is_ready or reply.id in self._replies.streams:
            return
        conversation.change(reply.id, state="streaming", error="")
        self._replies.start(conversation, [conversation.messages[reply.id]])
        self._chats.announce_path()

    def stop(self) -> None:
        """Stop all that is being written in the open chat."""
        for stream in self._replies.of(self._chats.current.chat.id):
            self._replies.stop(stream.message.id)

    def stop_alternative(self, reply: Message) -> None:
        self._pass_over(self._chats.current, reply.id)
        self._replies.stop(reply.id)

    def keep(self, reply: Message) -> None:
        """Go on with one alternative. The others are stopped, and stay in the tree."""
        conversation = self._chats.current
        others = [other for other in self._alternatives.of(conversation) if other.id != reply.id]
        self._alternatives.settle(conversation, reply)
        for other in others:
            self._replies.stop(other.id)
        self._chats.view(reply.id)

    def _require_model(self) -> bool:
        if not self._models.can_reply:
            self._notices.error("Open a model first, with the model button at the top.")
        return self._models.can_reply

    def _on_ended(self, conversation: MessageTree, reply_id: str) -> None:
        if not self.is_busy:
            self._notices.withdraw(self._busy_notice)
        if conversation.messages[reply_id].state == "failed":
            self._pass_over(conversation, reply_id)

    def _pass_over(self, conversation: MessageTree, reply_id: str) -> None:
        """If the next message would follow this alternative, let it follow one that is going well."""
        if conversation.chat.tip_id != reply_id:
            return
        for other in self._alternatives.of(conversation):
            if other.id != reply_id and _is_going_well(other):
                conversation.view(other.id)
                self._chats.announce_path()
                return

    def _take_back(self, conversation: MessageTree, question_id: str, why: str) -> None:
        """A message that was refused goes back into the draft."""
        question = conversation.messages[question_id]
        self._drafts.add_to(conversation.chat.id, Draft(question.content, question.attachments))
        self._chats.remove_message(conversation, question)
        conversation.view(question.parent_id)
        self._chats.announce_path()
        self._notices.show(Notice(why, "Models", self._models.show_dialog))


def _is_going_well(reply: Message) -> bool:
    if reply.state == "done":
        return reply.stats is None or reply.stats.ending != "stopped"
    return reply.state == "streaming"
