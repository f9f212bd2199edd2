"""What the user does inside the open chat. Only `delete` erases anything: the rest adds siblings."""

from msgspec.structs import replace

from app.control.asking import Asking
from app.control.call_actions import CallActions, with_result
from app.control.chat_list import ChatList
from app.control.drafts import Drafts
from app.control.pins import Pins
from app.control.reply_streams import ReplyStreams
from app.store.message_tree import MessageTree
from app.store.outline import Run, excerpt
from app.store.records import Message
from app.store.rounds import sole_maker_of
from app.store.tool_values import ToolRecord
from engine.events import Progress


class MessageActions:
    def __init__(
        self,
        chats: ChatList,
        drafts: Drafts,
        replies: ReplyStreams,
        asking: Asking,
        pins: Pins,
        calls: CallActions,
    ) -> None:
        self._chats = chats
        self._drafts = drafts
        self._replies = replies
        self.asking = asking
        self._pins = pins
        self.calls = calls

    @property
    def conversation(self) -> MessageTree:
        return self._chats.current

    def wait_of(self, reply: Message) -> Progress | None:
        return self._replies.wait_of(reply.id)

    def send(self) -> None:
        """While a reply is being written, the message waits for its turn."""
        conversation = self._chats.current
        draft = self._drafts.now
        if not draft or self._drafts.files_pending or not self.asking.require_model():
            return
        question = Message("user", draft.text, attachments=draft.attachments)
        conversation.change_chat(title=conversation.chat.title or excerpt(question))
        self.asking.ask(conversation.chat.tip_id, [question], is_send=True)
        self._drafts.clear()

    def stop(self) -> None:
        self.asking.stop()

    def resume(self, reply: Message) -> None:
        self.asking.resume(reply)

    def regenerate(self, message: Message, count: int = 0, model: str = "") -> None:
        """Get another reply in place of a reply, or to a question.

        Without a count, there are as many as a message would get. The model with that path stays loaded.
        """
        if not self.asking.require_ready(model):
            return
        if message.role == "assistant":
            self.asking.retry(message, count)
        else:
            self.asking.ask(message.id, count=count)

    def go_on_from(self, reply: Message, text: str, count: int = 0, must_go_on: bool = False) -> bool:
        """Get a reply that begins with this text, in place of that one."""
        is_ready = self.asking.require_ready()
        if is_ready:
            self.asking.retry(reply, count, text, must_go_on)
        return is_ready

    def end_with(self, reply: Message, text: str) -> None:
        """A branch that ends with this text, in place of the reply."""
        self._chats.current.retry(reply, _edited(reply, text))
        self._announce_change()

    def edit(self, message: Message, text: str) -> bool:
        """A question is asked again, and any other message is saved."""
        if message.role != "user":
            self.save(message, text)
        elif self.asking.require_ready():
            self.asking.ask(message.parent_id, [_edited(message, text)])
        else:
            return False
        return True

    def save(self, message: Message, text: str) -> None:
        """A branch with this text in place of the message's, and with the turns that follow it."""
        if message.role == "system" and message.parent_id is None:
            self.set_system_prompt(text)
        elif text != message.content:
            self._rewrite(message, [_edited(message, text)])

    def leave_out(self, message: Message) -> None:
        """A branch without this message, and with the turns that follow it."""
        self._rewrite(message, [])

    def set_system_prompt(self, text: str) -> None:
        self._change_opening(content=text)

    def set_tools(self, tools: tuple[ToolRecord, ...]) -> None:
        self._change_opening(tools=tools)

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
        if maker := sole_maker_of(conversation, message):  # the cache has the arguments as part of that reply
            label = label or excerpt(message)
            message = maker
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

    def _change_opening(self, **changes: object) -> None:
        """A branch from the very start, with a copy of the messages on view."""
        conversation = self._chats.current
        path = conversation.on_view
        old = path[0] if path and path[0].role == "system" else Message("system", "")
        if replace(old, **changes) == old:
            return
        changed = replace(_edited(old, old.content), **changes)
        new = [changed] if changed.content.strip() or changed.attachments or changed.tools else []
        if not path:
            conversation.append(None, new)
        elif old is not path[0]:
            conversation.rewrite({path[0].id: [*new, path[0]]})
        else:
            conversation.rewrite({old.id: new})
            if not conversation.children(old.id):
                conversation.remove(old)  # nothing was ever said under it
        self._announce_change()

    def _rewrite(self, message: Message, new: list[Message]) -> None:
        conversation = self._chats.current
        if all(each.id != message.id for each in conversation.on_view):
            self._chats.go_to(message.id)
        conversation.rewrite({message.id: new})
        self._announce_change()

    def _announce_change(self) -> None:
        self._chats.announce_path()
        self._drafts.read_now()


def _edited(message: Message, text: str) -> Message:
    if message.call:
        return with_result(message, text)
    return Message(
        message.role,
        text,
        message.reasoning,
        message.attachments,
        edited=True,
        pinned=message.pinned,
        passages=message.passages,
        tools=message.tools,
    )


def _what_went(label: str, removed: list[Message]) -> str:
    if len(removed) == 1:
        return f"Deleted the message '{label}'."
    parent_ids = {message.parent_id for message in removed}
    leaf_count = sum(message.id not in parent_ids for message in removed)
    branches = f" in {leaf_count:,} branches" if leaf_count > 1 else ""
    return f"Deleted '{label}' and what followed: {len(removed):,} messages{branches}."
