"""What the user does inside the open chat. Only `delete` erases anything: the rest adds siblings."""

from PySide6.QtCore import QObject

from app.control.chat_list import ChatList
from app.control.drafts import Drafts
from app.control.models import Models
from app.control.notices import Notice, Notices
from app.control.reply_streams import ReplyStreams
from app.store.message_tree import MessageTree
from app.store.outline import Run, excerpt
from app.store.records import Draft, Message

_REPLY = Message("assistant", "", state="streaming")


class MessageActions(QObject):
    def __init__(
        self, chats: ChatList, drafts: Drafts, replies: ReplyStreams, models: Models, notices: Notices
    ) -> None:
        super().__init__()
        self._chats, self._drafts, self._replies = chats, drafts, replies
        self._models, self._notices = models, notices
        replies.refused.connect(self._take_back)

    @property
    def is_busy(self) -> bool:
        return self._replies.of(self._chats.current.chat.id) is not None

    def send(self) -> None:
        conversation, draft = self._chats.current, self._drafts.now
        if draft and not self._drafts.files_pending and self._can_ask():
            question = Message("user", draft.text, attachments=draft.attachments)
            conversation.change_chat(title=conversation.chat.title or excerpt(question))
            self._ask(conversation.chat.tip_id, question, is_send=True)
            self._drafts.clear()

    def stop(self) -> None:
        self._replies.stop(self._chats.current.chat.id)

    def regenerate(self, reply: Message) -> None:
        if self._can_ask():
            self._ask(reply.parent_id)

    def resume(self, reply: Message) -> None:
        if self._can_ask():
            conversation = self._chats.current
            conversation.change(reply.id, state="streaming", error="")
            self._replies.start(conversation, conversation.messages[reply.id])
            self._chats.announce_path()

    def edit(self, message: Message, text: str) -> bool:
        edited = Message(message.role, text, message.reasoning, message.attachments, edited=True)
        if message.role == "system":
            self.set_system_prompt(text)
        elif message.role == "assistant":
            self._chats.current.append(message.parent_id, [edited])
            self._chats.announce_path()
        elif self._can_ask():
            self._ask(message.parent_id, edited)
        else:
            return False
        return True

    def set_system_prompt(self, text: str) -> None:
        """A branch from the very start, with a copy of the messages on view."""
        conversation = self._chats.current
        path = conversation.on_view
        old = path[0] if path and path[0].role == "system" else Message("system", "")
        if text == old.content:
            return
        new = [Message("system", text, attachments=old.attachments, edited=True)]
        rest = [message for message in path if message is not old and message.state != "streaming"]
        conversation.append(None, (new if text.strip() or old.attachments else []) + rest)
        if path and len(conversation.subtree(path[:1])) == 1 and not rest:
            conversation.remove(old)  # nothing was ever said under it
        self._chats.announce_path()

    def branch(self, message: Message) -> None:
        """The next message sent will follow this reply, or take the place of this question."""
        self._chats.view(message.parent_id if message.role == "user" else message.id)

    def step_sibling(self, message: Message, step: int) -> None:
        siblings = [sibling.id for sibling in self._chats.current.children(message.parent_id)]
        if 0 <= (index := siblings.index(message.id) + step) < len(siblings):
            self._chats.go_to(siblings[index])

    def name_branch(self, leaf_id: str, name: str) -> None:
        self._chats.current.change(leaf_id, branch_name=name)
        self._chats.announce_path()

    def name_run(self, run: Run, name: str) -> None:
        """Name a row of the map."""
        if run.is_leaf:
            self.name_branch(run.messages[-1].id, name)
            return
        holder = next((message for message in run.messages if message.section_name), run.messages[0])
        self._chats.current.change(holder.id, section_name=name)
        self._chats.announce_path()

    def delete(self, message: Message, label: str = "") -> None:
        """The label is what the user pointed at, if that was not the message's own text."""
        conversation = self._chats.current
        for each in conversation.subtree([message]):
            self._replies.abandon(each.id)
        before = conversation.chat
        removed = self._chats.remove_message(conversation, message)
        after = conversation.chat
        self._chats.announce_path()

        def undo() -> None:
            self._chats.open(before.id)
            current = self._chats.current
            if current.chat.id != before.id or message.parent_id not in (None, *current.messages):
                return
            current.put_back(removed)
            edits = {id: text for id, text in before.edits.items() if id not in after.edits}
            current.change_chat(edits=current.chat.edits | edits)
            if current.chat.title == after.title:
                current.change_chat(title=before.title, titled_by_user=before.titled_by_user)
            self._chats.view(before.tip_id)

        self._chats.offer_undo(_what_went(label or excerpt(message), removed), before.id, removed, undo)

    def _can_ask(self) -> bool:
        if not self._models.can_reply:
            self._notices.error("Open a model first, with the model button at the top.")
        elif self.is_busy:
            self._notices.show(
                Notice("This chat's reply is still being written.", "Stop it", self.stop, False)
            )
        return self._models.can_reply and not self.is_busy

    def _ask(self, parent_id: str | None, *question: Message, is_send: bool = False) -> None:
        conversation = self._chats.current
        self._notices.dismiss_error()
        self._replies.start(conversation, conversation.append(parent_id, [*question, _REPLY])[-1], is_send)
        self._chats.announce_path()

    def _take_back(self, conversation: MessageTree, question_id: str, why: str) -> None:
        """A message that was refused goes back into the draft."""
        question = conversation.messages[question_id]
        self._drafts.add_to(conversation.chat.id, Draft(question.content, question.attachments))
        self._chats.remove_message(conversation, question)
        conversation.view(question.parent_id)
        self._chats.announce_path()
        self._notices.show(Notice(why, "Models", self._models.show_library))


def _what_went(label: str, removed: list[Message]) -> str:
    if len(removed) == 1:
        return f"Deleted the message '{label}'."
    parent_ids = {message.parent_id for message in removed}
    leaf_count = sum(message.id not in parent_ids for message in removed)
    branches = f" in {leaf_count:,} branches" if leaf_count > 1 else ""
    return f"Deleted '{label}' and what followed: {len(removed):,} messages{branches}."
