"""Where calls stand in a tree. Those of one round hang in a chain under the reply that made them."""

from collections.abc import Sequence

from app.store.message_tree import MessageTree
from app.store.records import Message
from app.store.tool_values import ToolRecord


def tools_of(path: Sequence[Message]) -> tuple[ToolRecord, ...]:
    """A branch's tools are frozen in its first message."""
    return path[0].tools if path else ()


def round_up_to(conversation: MessageTree, id: str | None) -> list[Message]:
    """The calls of a round, from its first down to this one. Empty if this message is no call."""
    calls = []
    while id is not None and conversation.messages[id].call:
        calls.append(conversation.messages[id])
        id = calls[-1].parent_id
    return calls[::-1]


def unrun_up_to(conversation: MessageTree, id: str | None) -> list[Message]:
    return [each for each in round_up_to(conversation, id) if each.call and each.call.status == "unrun"]


def later_in_round(conversation: MessageTree, call: Message) -> list[Message]:
    """On the branch through it that was looked at last."""
    leaf = conversation.latest_leaf(call.id) or call
    below = conversation.path(leaf.id)[len(conversation.path(call.id)) :]
    end = next((index for index, each in enumerate(below) if not each.call), len(below))
    return below[:end]


def sole_maker_of(conversation: MessageTree, call: Message) -> Message | None:
    """The reply that made this call, unless another branch starts between the two."""
    calls = round_up_to(conversation, call.id)
    if not calls or any(len(conversation.children(each.parent_id)) > 1 for each in calls):
        return None
    reply = conversation.messages.get(calls[0].parent_id or "")
    return reply if reply and reply.role == "assistant" else None


def since_question(path: Sequence[Message]) -> Sequence[Message]:
    """From the user's last message on."""
    return path[max((index for index, each in enumerate(path) if each.role == "user"), default=0) :]


def was_sent_on_another_branch(conversation: MessageTree, call: Message) -> bool:
    """Whether another attempt at answering the same question has used this tool already."""
    assert call.call
    own = since_question(conversation.path(call.id))
    own_ids = {each.id for each in own}
    return any(
        each.call.name == call.call.name and each.call.status in ("sent", "done", "failed")
        for each in conversation.subtree(own[:1])
        if each.call and each.id not in own_ids
    )
