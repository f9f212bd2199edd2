"""Replies that were asked for together, and are shown side by side until the user keeps one."""

from collections.abc import Sequence

from app.control.preferences import Preferences
from app.store.message_tree import MessageTree
from app.store.records import Message

MAX_ALTERNATIVES = 4
_MAX_REMEMBERED_CHATS = 50


class Alternatives:
    """A chat has at most one set. To the database they are plain siblings; the settings hold their ids."""

    def __init__(self, preferences: Preferences) -> None:
        self._preferences = preferences
        self._temporary: dict[str, tuple[str, ...]] = {}  # those of chats that must touch no disk

    def of(self, conversation: MessageTree) -> list[Message]:
        """Those that still exist, if that leaves a choice."""
        by_chat = self._temporary if conversation.store.temporary else self._preferences.now.alternatives
        ids = by_chat.get(conversation.chat.id, ())
        replies = [conversation.messages[id] for id in ids if id in conversation.messages]
        is_undecided = not any(conversation.children(reply.id) for reply in replies)
        return replies if len(replies) > 1 and is_undecided else []

    def on_view(self, conversation: MessageTree) -> list[Message]:
        """Empty unless the branch on view ends in one of them. The next message would follow that one."""
        replies = self.of(conversation)
        return replies if any(reply.id == conversation.chat.tip_id for reply in replies) else []

    def offer(self, conversation: MessageTree, replies: Sequence[Message]) -> None:
        """They take the place of the chat's earlier set."""
        ids = tuple(reply.id for reply in replies)
        if conversation.store.temporary:
            self._temporary[conversation.chat.id] = ids
            return
        by_chat = dict(self._preferences.now.alternatives)
        by_chat.pop(conversation.chat.id, None)
        if ids:
            by_chat[conversation.chat.id] = ids
        self._preferences.change(alternatives=dict(list(by_chat.items())[-_MAX_REMEMBERED_CHATS:]))

    def settle(self, conversation: MessageTree, kept: Message) -> None:
        """The others become ordinary branches. The kept one takes the name of the branch they grew from."""
        conversation.take_name(kept.id)
        self.offer(conversation, [])
