"""What the user does inside the open chat. Only `delete` erases anything: the rest adds siblings."""

from app.control.asking import Asking
from app.control.chat_list import ChatList
from app.control.drafts import Drafts
from app.control.pins import Pins
from app.control.reply_streams import ReplyStreams
from app.store.message_tree import MessageTree
from app.store.outline import Run, excerpt
from app.store.records import Message
from engine.events import Progress


class MessageActions:
    def __init__(
        self, chats: ChatList, drafts: Drafts, replies: ReplyStreams, asking: Asking, pins: Pins
    ) -> None:
        self._chats = chats
        self._drafts = drafts
        self._replies = replies
        self.asking = asking
        self._pins = pins

    @property
    def conversation(self) -> MessageTree:
        return self._chats.current

    def wait_of(self, reply: Message) -> Progress | None:
        return self._replies.wait_of(reply.id)

    def send(self) -> None:
        conversation = self._chats.current
        draft = self._drafts.now
        if not draft or self._drafts.files_pending or not self.asking.require_ready():
            return
        question = Message("user", draft.text, attachments=draft.attachments)
        conversation.change_chat(title=conversation.chat.title or excerpt(question))
        self.asking.ask(conversation.chat.tip_id, [question], is_send=True)
        self._drafts.clear()

    def stop(self) -> None:
        self.asking.stop()

    def resume(self, reply: Message) -> None:
        self.asking.resume(reply)

    def regenerate(self, reply: Message, count: int = 0) -> None:
        """Without a count, as many replies as a message would get."""
        if self.asking.require_ready():
            self.asking.ask(reply.parent_id, count=count)

    def edit(self, message: Message, text: str) -> bool:
        edited = Message(message.role, text, message.reasoning, message.attachments, edited=True)
        if message.role == "system":
            self.set_system_prompt(text)
        elif message.role == "assistant":
            self._chats.current.append(message.parent_id, [edited])
            self._chats.announce_path()
        elif self.asking.require_ready():
            self.asking.ask(message.parent_id, [edited])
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

    def step_last_fork(self, step: int) -> None:
        conversation = self._chats.current
        for message in reversed(conversation.on_view):
            if len(conversation.children(message.parent_id)) > 1:
                self.step_sibling(message, step)
                return

    def pin_up_to(self, message: Message, name: str) -> None:
        self._pins.pin_up_to(message, name)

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
        beside = [reply for reply in self.asking.alternatives if reply.id != message.id]
        removed = self._chats.remove_message(conversation, message)
        if message.id == before.tip_id and beside:  # rather than an older sibling
            conversation.view(beside[0].id)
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


def _what_went(label: str, removed: list[Message]) -> str:
    if len(removed) == 1:
        return f"Deleted the message '{label}'."
    parent_ids = {message.parent_id for message in removed}
    leaf_count = sum(message.id not in parent_ids for message in removed)
    branches = f" in {leaf_count:,} branches" if leaf_count > 1 else ""
    return f"Deleted '{label}' and what followed: {len(removed):,} messages{branches}."
