import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QComboBox,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QScrollBar,
    QTextEdit,
)

from app.store.records import Attachment, Message
from app.ui.menus import branch_entries
from app.ui.sidebar.menus import chat_entries
from app.ui.theme import colors

CONTROLS = [QAbstractButton, QAbstractItemView, QAbstractSlider, QAbstractSpinBox, QComboBox]
CONTROLS += [QLineEdit, QPlainTextEdit, QTextEdit]
MARKUP = "<smirk> List<int> <b>x"


def forked(app):
    """One, two, then three-four and a side branch."""
    messages = app.fill("one", "two", "three", "four")
    app.chats.view(messages[1].id)
    return messages, app.fill("aside", "歪斜 in c++")


def test_markup_stays_text(app):
    conversation = app.chats.current
    messages = [Message("user", MARKUP, attachments=(Attachment(MARKUP, "x"),)), Message("assistant", MARKUP)]
    added = conversation.append(None, messages)
    app.chats.rename(conversation.chat.id, MARKUP)
    app.chats.announce_path()
    assert [app.view(message).body.text.toPlainText() for message in added] == [MARKUP] * 2
    labels = [label for label in app.window.findChildren(QLabel) if label.text() == MARKUP]
    assert [label.textFormat() for label in labels] == [Qt.TextFormat.PlainText] * 2
    assert app.sidebar("chat") == [MARKUP]
    assert "&lt;b&gt;" in app.window.sidebar.list.model().index(1, 0).data(Qt.ItemDataRole.ToolTipRole)


@pytest.mark.parametrize("contents", [["x" * 2**20, "y " * 2**19], [f"turn {n}" for n in range(4000)]])
def test_huge_chats_open_again_and_can_be_deleted(app, contents):
    app.fill(*contents)
    app.restart()
    assert 0 < len(app.transcript.views) < 30
    assert all(view.body.text.content.characterCount() < 250_000 for view in app.transcript.views.values())
    app.transcript.verticalScrollBar().setValue(0)
    assert app.path[0].id in app.transcript.views
    chat_entries(app.window, app.workspace, app.chats.current.chat.id)["Delete"]()
    assert app.chats.saved.db.table("messages").count == 0


def test_the_view_follows_a_stream_only_from_the_bottom(traffic, app):
    traffic.hold()
    reply = app.send("a", wait=False)
    bar = app.transcript.verticalScrollBar()

    def grow():
        before = bar.maximum()
        app.chats.current.change(reply.id, content=app.path[-1].content + "line\n\n" * 60)
        app.workspace.replies.grew.emit(reply.id)
        app.until(lambda: bar.maximum() > before + 100)

    grow()
    assert bar.value() == bar.maximum()
    bar.setValue(40)
    grow()
    assert bar.value() == 40
    bar.setValue(bar.maximum())
    grow()
    assert bar.value() == bar.maximum()


def test_reasoning_is_folded_until_asked_for(app):
    reply = app.chats.current.append(None, [Message("assistant", "42", reasoning="a plan")])[0]
    app.chats.announce_path()
    body = app.view(reply).body
    assert body.reasoning is None
    app.click("Reasoning", body)
    assert (body.reasoning.isVisible(), body.reasoning.toPlainText()) == (True, "a plan")


def test_the_map_folds_runs_and_jumps(app):
    main, side = forked(app)
    branch_entries(app.window, app.workspace, main[-1].id)["Rename…"]()
    app.answer_name("Main line")
    tree = app.window.panel.map
    app.until(lambda: len(tree.rows) == 3 and tree.rows[1].text == "Main line")
    assert [(row.text, row.trailing, row.is_dim) for row in tree.rows[::2]] == [
        ("one", "2", False),
        ("aside", "2", False),
    ]
    app.choose("run", "Main line", tree)
    assert app.path[-1].id == main[-1].id
    app.qtbot.keyClick(tree, Qt.Key.Key_Down)
    assert app.path[-1].id == side[-1].id
    app.choose("branch", "Main line")
    app.fill("five")
    assert app.sidebar("branch") == ["Main line", "aside"]


def test_a_search_hit_opens_its_branch(app):
    main, side = forked(app)
    app.chats.view(main[-1].id)
    app.chats.new()
    app.window.sidebar.query.setText("c++")
    app.choose("hit")
    assert app.path[-1].id == side[-1].id
    assert len(app.transcript.views[side[-1].id].body.text.extraSelections()) == 1


def test_find_goes_through_the_chat(app):
    messages = app.fill("a needle", *["hay\n\n" * 30] * 20, "Needle, needle")
    app.press("Ctrl+F")
    bar = app.window.chat.find_bar
    app.qtbot.keyClicks(bar.query, "needle")
    assert (bar.count.text(), messages[0].id in app.transcript.views) == ("1 of 3", True)
    app.qtbot.keyClick(bar.query, Qt.Key.Key_Return)
    assert (bar.count.text(), messages[0].id in app.transcript.views) == ("2 of 3", False)


def test_starring_and_archiving(app):
    app.fill("one")
    id = app.chats.current.chat.id
    app.chats.new()
    chat_entries(app.window, app.workspace, id)["Star"]()
    assert app.sidebar("heading") == ["Starred", "Today"]
    chat_entries(app.window, app.workspace, id)["Archive"]()
    assert app.sidebar("chat") == ["New chat"]
    app.click("Archived chats")
    assert app.sidebar("chat") == ["Filled"]


def test_theme_zoom_and_geometry_are_remembered(app):
    message = app.fill("one")[0]
    size = app.view(message).body.text.content.defaultFont().pointSizeF()
    light = colors()
    app.press("Ctrl+=")
    app.workspace.preferences.change(theme="dark")
    app.window.resize(780, 560)
    app.restart()
    assert app.view(message).body.text.content.defaultFont().pointSizeF() == pytest.approx(size * 1.1)
    assert colors() != light
    assert app.window.size().toTuple() == (780, 560)


def test_every_control_has_a_name(app):
    app.view(app.send("a"))
    app.press("Ctrl+I")
    for keys in ("Ctrl+,", "Ctrl+P", "Ctrl+M"):
        app.press(keys)
        controls = [widget for kind in CONTROLS for widget in app.window.findChildren(kind)]
        inner = (QAbstractSpinBox, QComboBox, QLineEdit)
        unnamed = [
            widget
            for widget in controls
            if not (widget.accessibleName() or (isinstance(widget, QAbstractButton) and widget.text()))
            and not isinstance(widget, QScrollBar)
            and not isinstance(widget.parent(), inner)
            and not isinstance(widget.parent().parent(), QComboBox)
        ]
        assert len(controls) > 20
        assert unnamed == []
        app.dialog.reject()
