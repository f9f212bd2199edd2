"""Branching from a word of a reply."""

import re

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from app.store.records import Message
from app.ui.chat.word_menu import WordMenu
from app.ui.markdown.words import words_of
from engine.commands import Predict
from tests.models import prose


def open_menu(app):
    app.until(lambda: isinstance(QApplication.activePopupWidget(), WordMenu))
    return QApplication.activePopupWidget()


def candidates(app, menu):
    app.until(lambda: any("\t" in action.text() for action in menu.actions()))
    return [action for action in menu.actions() if "\t" in action.text()]


def point_at(text, position):
    return text.mapFromGlobal(text.point_below(position)) - QPoint(0, 10)


def menu_for(app, reply, position):
    view = app.view(reply)
    app.click("Branch from a word", view)
    text = view.body.text
    app.qtbot.mouseClick(text.viewport(), Qt.MouseButton.LeftButton, pos=point_at(text, position))
    return open_menu(app)


@pytest.mark.parametrize(
    "marked",
    [
        "x **x** *x* `x` @x",
        "[x](https://x.org/x) @x",
        "10. 1\n11. @1",
        "$x$ and $$x^2$$ @x",
        "😀 𝑥 @x x",
        "| x | x |\n|---|---|\n| x | @x |",
        "```x\nx\n```\n\n> # @x",
        "x\r\n\r\nx\r\n@x",
        "&amp; caf&eacute; @x",
        "山と@山",
        f"{'x ' * 5000}@x x",
    ],
    ids=range(11),
)
def test_a_word_on_show_is_traced_to_its_place_in_the_markdown(app, marked):
    """The word after @ is the one."""
    source = marked.replace("@", "")
    offset = marked.index("@")
    tagged = app.view(app.fill("q", marked.replace("@", "‡"))[1]).body.text.content
    position = tagged.find("‡").selectionStart()
    document = app.view(app.fill("q", source)[1]).body.text.content
    assert [word.offset for word in words_of(document, source) if word.start == position] == [offset]


def test_a_candidate_is_picked_and_the_branch_starts_at_once(app):
    app.fill(prose(400, 0))
    reply = app.chats.current.append(app.path[-1].id, [Message("assistant", "a river stone river", "a")])[0]
    app.chats.announce_path()
    totals = app.workspace.models.status.totals
    actions = candidates(app, menu_for(app, reply, len("a river st")))
    assert all(re.search(r"\t<?\d+\.\d%$", action.text()) for action in actions)
    assert [action.text().split()[0] for action in actions if "as written" in action.text()] == ["stone"]
    assert app.workspace.models.status.totals.read_tokens == totals.read_tokens
    chosen = next(action for action in actions if action.text().split()[0].isalpha())
    word = chosen.text().split()[0]
    chosen.trigger()
    app.settle()
    branch = app.path[-1]
    assert (branch.parent_id, branch.reasoning) == (reply.parent_id, "a")
    assert re.match(f"a river ?{word}", branch.content)
    assert branch.stats.read_tokens <= 2
    assert app.chats.current.messages[reply.id].content == reply.content


def test_own_words_by_keyboard(app):
    app.fill("one", "a **river** stone")
    app.press("Ctrl+Shift+W")
    for key in (Qt.Key.Key_End, Qt.Key.Key_Left, Qt.Key.Key_Return):
        app.qtbot.keyClick(QApplication.focusWidget(), key)
    menu = open_menu(app)
    app.qtbot.keyClicks(menu.own_words, "wide sea")
    app.qtbot.keyClick(menu.own_words, Qt.Key.Key_Return)
    app.settle()
    assert app.path[-1].content.startswith("a **wide sea")
    assert "Click a word" not in app.texts()


def test_regenerating_from_a_word_that_was_right_clicked(traffic, app):
    reply = app.fill("one", "a river stone")[1]
    text = app.view(reply).body.text
    app.choose_from_menu(reply, "Branch from “river”…", text.mapToGlobal(point_at(text, 4)))
    next(action for action in open_menu(app).actions() if action.text() == "Regenerate from here").trigger()
    app.settle()
    assert (traffic.generates[-1].begun.text, app.path[-1].stats.written_tokens) == ("a", 8)


def test_pointing_asks_nothing_and_closing_the_menu_stops_the_reading(traffic, app):
    reply = app.fill("one", "a river stone")[1]
    app.press("Ctrl+Shift+W")
    text = app.view(reply).body.text
    app.qtbot.mouseMove(text.viewport(), point_at(text, 4))
    app.until(lambda: text.textCursor().selectedText() == "river")
    assert traffic.generates == []
    traffic.hold()
    app.qtbot.keyClick(text, Qt.Key.Key_Return)
    open_menu(app).close()
    assert [(type(each), each.stop.is_set()) for each in traffic.generates] == [(Predict, True)]
    traffic.release()
    app.activate()
    app.qtbot.keyClick(text, Qt.Key.Key_Escape)
    assert (app.editor.hasFocus(), text.textCursor().hasSelection()) == (True, False)
