"""Changed copies of a branch, and where a branch's name goes."""

import pytest

from app.store.message_tree import MessageTree
from app.store.records import ChatRecord, Message
from app.store.store import Store


@pytest.fixture
def tree(tmp_path):
    store = Store(tmp_path / "branchline.db")
    tree = MessageTree(store, store.add(ChatRecord()))
    tree.append(None, [Message(("user", "assistant")[index % 2], text) for index, text in enumerate("abcd")])
    yield tree
    store.close()


def said(*texts):
    return [Message("assistant", text) for text in texts]


def branches(tree):
    """As they are on disk."""
    tree = MessageTree(tree.store, tree.store.chat(tree.chat.id))
    return [
        ("".join(message.content for message in tree.path(leaf.id)), leaf.branch_name)
        for leaf in tree.leaves()
    ]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [({1: "X"}, "aXcd"), ({1: ""}, "acd"), ({0: ""}, "bcd"), ({0: "XY", 3: "Z"}, "XYbcZ")],
)
def test_a_rewrite_is_a_later_branch_that_takes_the_name(tree, changes, expected):
    path = tree.on_view
    tree.change(path[-1].id, branch_name="Story")
    tree.rewrite({path[index].id: said(*texts) for index, texts in changes.items()})
    assert "".join(message.content for message in tree.on_view) == expected
    assert branches(tree) == [("abcd", ""), (expected, "Story")]


def test_a_copy_keeps_the_time_at_which_it_was_written(tree):
    path = tree.on_view
    tree.change(path[-1].id, created_at=5.0)
    changed, *_, copy = tree.rewrite({path[0].id: said("X")})
    assert copy.created_at == 5
    assert changed.created_at >= path[0].created_at


@pytest.mark.parametrize(("attempt", "expected"), [(0, "abcde"), (1, "abcXe"), (2, "abcYe")])
def test_the_name_follows_whichever_attempt_is_continued(tree, attempt, expected):
    tree.change(tree.chat.tip_id, branch_name="Story")
    for text in "XY":
        tree.retry(tree.on_view[-1], *said(text))
    assert [name for _, name in branches(tree)] == ["", "", "Story"]
    tree.append(tree.leaves()[attempt].id, said("e"))
    assert [branch for branch in branches(tree) if branch[1]] == [(expected, "Story")]


def test_an_attempt_that_was_named_for_itself_keeps_its_name(tree):
    first = tree.on_view[-1]
    tree.retry(first, *said("X"))
    tree.change(first.id, branch_name="Dark ending")
    tree.append(tree.chat.tip_id, said("e"))
    assert branches(tree) == [("abcd", "Dark ending"), ("abcXe", "")]
