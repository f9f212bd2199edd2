"""The order of a chat's branches, and the folding of regenerations."""

import pytest

from app.store.message_tree import MessageTree
from app.store.outline import branch_label, outline
from app.store.records import ChatRecord, Message
from app.store.store import Store


@pytest.fixture
def conversation():
    """A question with the replies a to d, of which b was continued."""
    store = Store(None)
    conversation = MessageTree(store, store.add(ChatRecord()))
    first, *others = (Message("assistant", text) for text in "abcd")
    added = conversation.append(None, [Message("user", "q"), first], others)
    conversation.append(added[2].id, [Message("user", "more")])
    return conversation


def shown(conversation, **options):
    runs = outline(conversation, **options)
    return [run.messages[0].content + (f" x{len(run.fold)}" if run.is_folded else "") for run in runs]


def reply(conversation, text):
    return next(message for message in conversation.messages.values() if message.content == text)


def test_siblings_are_listed_as_the_arrows_count_them(conversation):
    assert shown(conversation) == ["q", "a", "b", "c", "d"]
    assert [(run.parent, run.lane) for run in outline(conversation)] == [(None, 0), *[(0, 1)] * 3, (0, 0)]


def test_a_fold_shows_the_reply_that_was_looked_at_last(conversation):
    assert shown(conversation, unfolded=()) == ["q", "a x3", "b"]
    conversation.view(reply(conversation, "d").id)
    assert shown(conversation, unfolded=()) == ["q", "d x3", "b"]
    fold_id = outline(conversation, unfolded=())[1].fold_id
    assert shown(conversation, unfolded={fold_id}) == ["q", "a", "b", "c", "d"]


def test_a_named_or_pinned_reply_keeps_its_row(conversation):
    conversation.change(reply(conversation, "c").id, branch_name="The good one")
    assert shown(conversation, unfolded=()) == ["q", "a x2", "b", "c"]
    assert shown(conversation, unfolded=(), breaks={reply(conversation, "d").id}) == ["q", *"abcd"]


def test_a_branch_that_begins_like_an_older_one_is_labelled_from_where_they_part(conversation):
    opening = "Lisbon, the vibrant capital of Portugal, is "
    texts = [opening + "hilly", opening + "hot in June", opening, "Lisbon, in short"]
    first, *others = (Message("assistant", text) for text in texts)
    added = conversation.append(reply(conversation, "more").id, [first], others)
    labels = [branch_label(conversation, each) for each in added]
    assert labels == [opening.strip() + "…", "…hot in June", opening.strip(), "Lisbon, in short"]
