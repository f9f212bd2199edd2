"""Delete acts on what was pointed at, and takes the title that came from it."""

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMenu

from app.store.records import Message


@pytest.fixture
def tree(app):
    """Under the first exchange are two questions, and the second of them has two replies."""
    app.fill("root", "answer", "left", "left reply")
    conversation = app.chats.current
    (right,) = conversation.append(app.path[1].id, [Message("user", "right")])
    for text in ("one", "two"):
        conversation.append(right.id, [Message("assistant", text)])
    app.chats.announce_path()


def map_rows(app):
    app.until(lambda: app.is_drawn)
    return [row.text for row in app.window.panel.map.rows]


def choose_from_menu(app, text, entry):
    branch_map = app.window.panel.map
    number = map_rows(app).index(text)
    branch_map.menu_wanted.emit(branch_map.rows[number], QPoint())
    (menu,) = [menu for menu in branch_map.findChildren(QMenu) if menu.isVisible()]
    next(action for action in menu.actions() if action.text() == entry).trigger()
    menu.close()


def contents(app):
    return [message.content for message in app.chats.current.every_message()]


def test_deleting_a_row_with_forks_below_it(app, tree):
    choose_from_menu(app, "right", "Delete")
    assert contents(app) == ["root", "answer", "left", "left reply"]
    assert (
        app.workspace.notices.current.text == "Deleted 'right' and what followed: 3 messages in 2 branches."
    )


def test_deleting_the_row_under_a_pin_leaves_the_row_above(app):
    messages = app.fill("root", "answer", "later", "reply")
    app.workspace.pins.pin_up_to(messages[1], "Start")
    choose_from_menu(app, "later", "Delete")
    assert contents(app) == ["root", "answer"]


def test_renaming_a_row_with_forks_below_it(app, tree):
    before = map_rows(app)
    choose_from_menu(app, "right", "Rename…")
    app.answer_name("Plan B")
    app.restart()
    app.window.resize(1280, 820)  # the screen of the tests is too narrow for the panel to be restored
    app.until(lambda: map_rows(app))
    assert map_rows(app) == ["Plan B" if text == "right" else text for text in before]


@pytest.mark.parametrize("title", ["a river", "What the model called it"])
def test_the_title_goes_with_the_first_message_and_comes_back_with_it(app, title):
    app.message_actions.set_system_prompt("be brief")
    question, _ = app.fill("a river", "a stone")
    app.chats.change(question.chat_id, title=title)
    app.message_actions.delete(app.path[0])
    app.workspace.replies.titled.emit(question.chat_id, "A title that came late")
    assert app.sidebar("chat") == ["New chat"]
    app.chats.new()
    app.click("Undo")
    assert (app.chats.current.chat.title, len(app.path)) == (title, 3)


def test_another_first_message_gives_the_title(app):
    first, _ = app.fill("a river", "a stone")
    app.chats.change(first.chat_id, title="What the model called it")
    second, third = [app.chats.current.append(None, [Message("user", text)])[0] for text in ("b", "c")]
    app.message_actions.delete(third)
    assert app.chats.current.chat.title == "What the model called it"
    app.message_actions.delete(first)
    assert app.chats.current.chat.title == second.content


@pytest.mark.parametrize(("title", "left"), [("My own", "My own"), ("a river", "")])
def test_a_given_title_stays_unless_it_is_the_message(app, title, left):
    question, _ = app.fill("a river", "a stone")
    app.chats.rename(question.chat_id, title)
    app.message_actions.delete(question)
    assert app.chats.current.chat.title == left
