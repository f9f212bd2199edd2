"""Asking for replies in the open chat, stopping them, and keeping one of several."""

from collections.abc import Sequence

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from app.control.alternatives import Alternatives
from app.control.chat_list import ChatList
from app.control.drafts import Drafts
from app.control.models import Models
from app.control.notices import Notice, Notices
from app.control.reply_streams import ReplyStreams, is_going_well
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
        self.lookup = drafts.lookup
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
        """There is a model, or one that asking would load."""
        return self._models.can_reply or bool(self._models.last)

    @property
    def alternatives(self) -> list[Message]:
        """The replies that stand side by side at the end of the branch on view."""
        return self._alternatives.on_view(self._chats.current)

    def set_count(self, count: int) -> None:
        self.count = count
        self.count_changed.emit()

    def require_model(self, path: str = "") -> bool:
        """Load this model, or else the last one if none is loaded. False, with a notice, if there is none."""
        if self._models.use(path):
            return True
        text = "Open a model first, with the model button at the top."
        self._notices.error(text, until=(self._models.load_began,))
        return False

    def require_ready(self, path: str = "") -> bool:
        """As `require_model`, but a reply that the open chat is waiting for stands in the way too."""
        if self.is_busy:
            self._notices.show(self._busy_notice)
            return False
        return self.require_model(path)

    def ask(
        self, parent_id: str | None, questions: Sequence[Message] = (), count: int = 0, is_send: bool = False
    ) -> None:
        """Add the questions and their replies. The caller has required a model."""
        conversation = self._chats.current
        count = count or self.count
        followed = next((reply for reply in self.alternatives if reply.id == parent_id), None)
        if followed:
            self._alternatives.settle(conversation, followed)
        history = conversation.path(parent_id)
        questions = [self.lookup.prepared(history, each) for each in questions]
        replies = conversation.append(parent_id, [*questions, _REPLY], [_REPLY] * (count - 1))[-count:]
        self._start(replies, is_send=is_send)

    def retry(
        self, reply: Message, count: int = 0, text: str | None = None, must_go_on: bool = False
    ) -> None:
        """Add other attempts at a reply. With a text, they go on from its reasoning and that text."""
        begun = _REPLY if text is None else replace(_REPLY, content=text, reasoning=reply.reasoning)
        others = [begun] * ((count or self.count) - 1)
        self._start(self._chats.current.retry(reply, begun, others), must_go_on=must_go_on)

    def resume(self, reply: Message) -> None:
        """A reply that was cut short goes on in place. One that is whole, or answered, goes on as a copy.

        An alternative may go on while those beside it are still being written.
        """
        conversation = self._chats.current
        is_alternative = any(other.id == reply.id for other in self.alternatives)
        is_ready = self.require_model() if is_alternative else self.require_ready()
        if not is_ready or reply.id in self._replies.streams:
            return
        if _is_whole(reply) or conversation.children(reply.id):
            self.retry(reply, 1, reply.content, must_go_on=_is_whole(reply))
            return
        conversation.change(reply.id, state="streaming", error="", summary=None)  # it would lack the rest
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

    def _start(self, replies: Sequence[Message], is_send: bool = False, must_go_on: bool = False) -> None:
        conversation = self._chats.current
        self._notices.dismiss_error()
        self._replies.start(conversation, replies, is_send, must_go_on)
        if len(replies) > 1:
            self._alternatives.offer(conversation, replies)
        self._chats.announce_path()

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
            if other.id != reply_id and is_going_well(other):
                conversation.view(other.id)
                self._chats.announce_path()
                return

    def _take_back(self, conversation: MessageTree, question_id: str, why: str) -> None:
        """A message that was refused goes back into the draft, with any that waited behind it."""
        question = conversation.messages[question_id]
        if self._ask_in_short(conversation, question):
            return
        for each in reversed(conversation.subtree([question])):
            if each.role == "user":
                self._drafts.add_to(conversation.chat.id, Draft(each.content, each.attachments))
        self._chats.remove_message(conversation, question)
        conversation.view(question.parent_id)
        self._chats.announce_path()
        models = self._models
        self._notices.show(
            Notice(why, "Models", models.show_dialog, chat_id=conversation.chat.id, until=(models.loaded,))
        )

    def _ask_in_short(self, conversation: MessageTree, question: Message) -> bool:
        """Ask again with its long files searched. It may have been sent before a model could count them."""
        replies = conversation.children(question.id)
        if conversation is not self._chats.current or any(conversation.children(each.id) for each in replies):
            return False
        shorter = self.lookup.shortened(conversation.path(question.parent_id), question)
        if shorter is None:
            return False
        again = Message("user", shorter.content, attachments=shorter.attachments)
        self.ask(question.parent_id, [again], len(replies), is_send=True)
        self._chats.remove_message(conversation, question)
        self._chats.announce_path()
        return True


def _is_whole(reply: Message) -> bool:
    """The model ended it, or the user wrote it."""
    return reply.state == "done" and (reply.stats is None or reply.stats.ending == "complete")
