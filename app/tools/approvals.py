"""Which calls may run without a question. Only the user's own answers are ever consulted."""

from enum import Enum

from app.store.message_tree import MessageTree
from app.store.records import Message
from app.store.rounds import was_sent_on_another_branch
from app.store.tool_values import ServerRecord, ToolRecord
from app.tools.definitions import fingerprint, is_current


class Answer(Enum):
    DENY = "deny"
    ONCE = "once"
    CHAT = "chat"
    ALWAYS = "always"


def is_allowed(conversation: MessageTree, call: Message, tool: ToolRecord, server: ServerRecord) -> bool:
    """An approval ends when the tool changes, and never covers a regenerated reply's repeat of a call."""
    is_approved = fingerprint(tool) in (*conversation.chat.approvals, *server.approvals)
    return is_approved and is_current(tool, [server]) and not was_sent_on_another_branch(conversation, call)
