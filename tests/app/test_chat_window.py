"""Reading a chat and getting about in it, by pointer and by keyboard."""

from datetime import datetime

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication, QToolButton

from app.store.records import Message
from app.store.values import StatsRecord
from app.ui.markdown.blocks import Kind
from app.ui.theme import icon
from tests.app.test_streams import hold_in_mid_reply
from tests.models import prose

HAY = "hay\n\n" * 30


def type_keys(app, text):
    app.qtbot.keyClicks(QApplication.focusWidget(), text[0])
    app.qtbot.keyClicks(QApplication.focusWidget(), text[1:])


def test_the_edit_box_is_as_tall_as_its_text_and_in_sight(app):
    question = app.fill("one", HAY, "a long river " * 80, "four")[2]
    app.qtbot.keyClick(app.editor, Qt.Key.Key_Up)
    view = app.transcript.views[question.id]
    editor = view.editor
    app.until(lambda: editor.height() > 8 * editor.fontMetrics().lineSpacing())
    app.until(lambda: editor.verticalScrollBar().maximum() == 0)
    app.until(lambda: view.geometry().bottom() <= app.transcript.height())
    assert editor.hasFocus()


def test_the_keys_act_on_the_message_that_has_the_focus(app):
    app.fill("one", "two", "three", "four")
    copied = []
    for keys in ("Ctrl+L", "Ctrl+Up", "Ctrl+Up", "Ctrl+Up", "Ctrl+Down"):
        app.press(keys)
        app.press("Ctrl+Shift+C")
        copied.append(QGuiApplication.clipboard().text())
    assert copied == ["four", "four", "three", "two", "three"]
    app.press("Ctrl+Shift+X")
    assert [message.content for message in app.path] == ["one", "two", "four"]


def test_a_key_on_the_last_message_does_not_scroll(app):
    app.fill("one", HAY)
    app.press("Ctrl+Shift+C")
    assert (QGuiApplication.clipboard().text(), app.transcript.follows_end) == (HAY, True)


def test_the_menu_has_every_action_with_its_key_and_the_time(app):
    reply = app.fill("one", "two", "three")[1]
    app.chats.current.change(reply.id, created_at=datetime(2020, 3, 4, 5, 6).timestamp())
    app.chats.announce_path()
    *entries, time = [action.text() for action in app.menu_of(reply).actions() if action.text()]
    assert len(entries) == len(app.transcript.commands.all) - 2  # one is for questions, and one for calls
    assert all("\tCtrl+Shift+" in entry for entry in entries)
    assert time.startswith("Written ")
    assert "5:06" in time


def test_typing_reaches_the_message_box(app):
    app.fill("one", "two")
    for keys in (("Ctrl+B", "Ctrl+B"), ("Ctrl+Up",)):
        for each in keys:
            app.press(each)
        type_keys(app, "ab")
    assert (app.editor.text, app.window.panel.isVisible()) == ("abab", True)


def test_the_panel_folds_in_a_narrow_window_and_comes_back(app):
    panel = app.window.panel
    app.window.resize(900, 600)
    app.until(panel.isHidden)
    for is_visible in (True, False):
        app.press("Ctrl+B")
        assert panel.isVisible() == is_visible
    app.window.resize(1280, 820)
    app.until(panel.isVisible)


def test_each_chat_remembers_its_position_and_a_button_leads_to_the_end(app):
    messages = app.fill("one", "hay\n\n" * 900, *[HAY] * 8)
    app.view(messages[1])
    app.transcript.place(1, 15_000)
    app.chats.new()
    app.fill(*[HAY] * 4)
    assert not app.window.chat.navigator.latest.isVisible()
    app.chats.open(messages[0].chat_id)
    assert app.transcript.position == (messages[1].id, 15_000)
    app.transcript.place(1, 14_000)
    app.restart()
    assert app.transcript.position == (messages[1].id, 14_000)
    app.click("Go to the latest message")
    assert messages[-1].id in app.transcript.views
    assert not app.window.chat.navigator.latest.isVisible()


def test_a_position_among_alternatives_is_remembered(app):
    app.window.resize(760, 480)
    app.workspace.asking.set_count(4)
    app.send("a river")
    for reply in app.workspace.asking.alternatives:
        app.chats.current.change(reply.id, content=HAY)
    app.restart()
    app.until(lambda: app.transcript.verticalScrollBar().maximum() > 200)
    app.transcript.place(1, 20)
    position = app.transcript.position
    app.restart()
    assert app.transcript.position == position != ("", 0)


def test_find_reaches_other_branches_and_counts_a_copy_once(app):
    original = app.fill("one", "an old needle", "a needle", "four")
    app.message_actions.save(original[1], "mended")
    mended = app.path
    app.press("Ctrl+F")
    bar = app.window.chat.find_bar
    app.qtbot.keyClicks(bar.query, "old")
    assert (bar.count.text(), app.path) == ("1 on other branches", mended)
    bar.query.setText("needle")
    assert bar.count.text() == "1 of 2 · 1 on other branches"
    for path in (original, mended):
        app.qtbot.keyClick(bar.query, Qt.Key.Key_Return)
        assert app.path[-1].id == path[-1].id


def test_my_own_message_shows_code_and_copying_it_shows_a_tick(app):
    question = app.fill("# a *b*\n````py\nif x:\n```\n    y\n````\n- c")[0]
    text = app.view(question).body.text
    lines = [block.runs[0].text for block in text.content.blocks if block.kind is Kind.TEXT]
    assert lines == ["# a *b*", "- c"]
    app.click("Copy the code", text)
    assert QGuiApplication.clipboard().text() == "if x:\n```\n    y"
    shown = text.findChild(QToolButton).icon
    assert shown().cacheKey() == icon("check", "accent").cacheKey()
    app.until(lambda: shown().cacheKey() == icon("copy").cacheKey())


def test_a_long_model_name_leaves_room_for_the_buttons(app):
    app.window.resize(900, 600)
    question = app.fill("one")[0]
    for name in ("Short", "A-Model-With-A-Very-Long-Name-35B-A3B-Instruct-2507"):
        stats = StatsRecord(name, "complete", 1, 900, 5, 2000, 0.1, 2.0)
        (reply,) = app.chats.current.append(question.id, [Message("assistant", "a", stats=stats)])
    app.chats.announce_path()
    view = app.view(reply)
    app.qtbot.wait(20)
    assert view.width() <= app.transcript.room
    icons = [each for each in view.findChildren(QToolButton) if each is not view.figures]
    assert all(each.width() >= each.sizeHint().width() for each in icons)


def test_one_divider_ends_the_messages_from_a_pin(app):
    app.chats.current.append(
        None, [Message(role, "a", pinned=True) for role in ("system", "user", "assistant")]
    )
    app.fill("one")
    assert app.texts(app.transcript).count("From a pin") == 1
    assert "From a pin: the 3 messages above" in app.texts(app.view(app.path[2]))


def test_a_warm_chat_shows_as_warm_while_its_reply_waits(traffic, app):
    app.send(prose(300, 0))
    warm = app.chats.current.chat
    app.chats.new()
    hold_in_mid_reply(app, traffic)
    app.chats.open(warm.id)
    app.send("a stone", wait=False)
    app.until(lambda: app.is_drawn)
    (row,) = [row for row in app.window.sidebar.list.rows if row.id == warm.id]
    assert row.place == app.workspace.models.status.place_of(warm.tip_id) != "cold"


def test_the_arrows_the_map_and_the_sidebar_have_one_order(app):
    question = app.fill("q")[0]
    for text in ("first", "second", "third"):
        app.chats.current.append(question.id, [Message("assistant", text), Message("user", "more")])
    app.chats.announce_path()
    by_arrows = []
    for _ in range(3):
        by_arrows.insert(0, app.path[1].content)
        app.press("Ctrl+[")
    assert app.sidebar("branch") == by_arrows
    assert [row.text for row in app.window.panel.map.rows[1:]] == by_arrows
