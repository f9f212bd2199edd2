"""Where the state of a branch is, for its mark."""

from app.store.message_tree import MessageTree
from cache.report import Place
from engine.events import Status


def place_of_branch(status: Status, conversation: MessageTree, leaf_id: str) -> Place:
    """A reply that has not begun is where the nearest message above it is."""
    if conversation.messages[leaf_id].state != "streaming":
        return status.place_of(leaf_id)
    places = (status.place_of(message.id) for message in reversed(conversation.path(leaf_id)))
    return next((place for place in places if place is not Place.COLD), Place.COLD)
