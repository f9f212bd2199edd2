"""The sidebar's keys, folds, groups and selection."""

import json

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog

from app.store.records import Message
from app.ui.sidebar.chat_rows import CHAT_IDS
from app.ui.sidebar.menus import sidebar_entries
from tests.models import prose

Key = Qt.Key
Modifier = Qt.KeyboardModifier


@pytest.fixture
def rows(app):
    return app.window.sidebar.list


def add_chats(app, *titles):
    """Returns their ids. The last is open."""
    ids = []
    for title in titles:
        app.chats.new()
        ids.append(app.fill(title)[0].chat_id)
        app.chats.rename(ids[-1], title)
    return ids


def listed(app):
    app.until(lambda: app.is_drawn)
    return [" " * (row.indent // 16) + row.text for row in app.window.sidebar.list.rows]


def box_of(app, text):
    rows = app.window.sidebar.list
    return rows.visualRect(rows.model().index([each.strip() for each in listed(app)].index(text), 0))


def click(app, text, modifier=Modifier.NoModifier, on_caret=False):
    box = box_of(app, text)
    position = box.center()
    if on_caret:
        position.setX(box.right() - 10)
    app.qtbot.mouseClick(app.window.sidebar.list.viewport(), Qt.MouseButton.LeftButton, modifier, position)


def entries(app, kind, *ids):
    return sidebar_entries(app.window, app.workspace, kind, ids)


def drag_selection_to(app, text):
    rows = app.window.sidebar.list
    data = QMimeData()
    data.setData(CHAT_IDS, "\n".join(rows.selected_ids).encode())
    details = (Qt.DropAction.MoveAction, data, Qt.MouseButton.LeftButton, Modifier.NoModifier)
    position = QPointF(box_of(app, text).center())
    for kind in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(rows.viewport(), kind(position, *details))


def test_the_keys_cross_headings(app, rows):
    starred, _ = add_chats(app, "Bright", "Plain")
    app.chats.change(starred, starred=True)
    app.workspace.pins.create("Guide", [Message("system", "rules")])
    assert listed(app) == ["Pins", "Guide", "Starred", "Bright", "Today", "Plain"]
    rows.setFocus()
    reached = []
    for key in (
        Key.Key_Home,
        Key.Key_Down,
        Key.Key_Down,
        Key.Key_Down,
        Key.Key_Up,
        Key.Key_PageUp,
        Key.Key_End,
    ):
        app.qtbot.keyClick(rows, key)
        reached.append(rows.current_row.text)
    assert reached == ["Guide", "Bright", "Plain", "Plain", "Bright", "Guide", "Plain"]


def test_delete_acts_only_while_the_list_has_the_focus(app, rows):
    add_chats(app, "One")
    click(app, "One")
    app.window.sidebar.archive.setFocus()
    app.press("Delete")
    assert listed(app) == ["Today", "One"]


def test_regenerations_share_a_row_and_unfold_in_the_order_of_the_arrows(app, rows):
    question, _ = app.fill("Question", "first")
    for text in ("second", "third", "fourth"):
        app.chats.current.append(question.id, [Message("assistant", text)])
    app.chats.view(app.chats.current.children(question.id)[1].id)
    app.fill("go on")
    assert listed(app) == ["Today", "Filled", " fourth", " second"]
    assert rows.rows[2].trailing == "×3"
    click(app, "fourth", on_caret=True)
    arrows = [reply.content for reply in app.chats.current.children(question.id)]
    assert app.sidebar("branch") == arrows == [row.text for row in app.window.panel.map.rows[1:]]
    assert app.path[-1].content == "go on"
    click(app, "first", on_caret=True)
    click(app, "fourth")
    assert app.path[-1].content == "fourth"


def test_a_pin_has_its_chats_under_it_and_the_others_name_it(app, rows):
    app.workspace.pins.create("Shop", [Message("system", "rules")])
    for title in ("Tax bug", "Starry"):
        app.choose("pin", "Shop")
        app.chats.rename(app.chats.current.chat.id, title)
    assert (listed(app), app.chats.pin_name) == (["Pins", "Shop", " Starry", " Tax bug"], "Shop")
    entries(app, "chat", app.chats.current.chat.id)["Star"]()
    click(app, "Shop", on_caret=True)
    app.restart()
    assert listed(app) == ["Pins", "Shop", "Starred", "Starry"]
    assert app.window.sidebar.list.rows[-1].trailing == "Shop"
    app.workspace.pins.release(*app.workspace.pins.all.values())
    assert (listed(app), app.chats.pin_name) == (["Starred", "Starry", "Today", "Tax bug"], "")


def test_of_many_cards_those_in_use_are_shown(app):
    for number in range(12):
        app.workspace.pins.create(str(number), [Message("system", "rules")], is_held=False)
    app.chats.new(next(iter(app.workspace.pins.all.values())))
    assert app.sidebar("pin") == ["0", *map(str, range(5, 12))]
    app.choose("more", "Show 4 more pins")
    assert len(app.sidebar("pin")) == 12


def test_chats_are_dragged_into_a_folder_and_out_again(app):
    add_chats(app, "One", "Two", "Three")
    app.click("New folder")
    app.answer_name("Novel")
    click(app, "One", Modifier.ControlModifier)
    assert app.chats.current.chat.title == "Three"
    drag_selection_to(app, "Novel")
    app.restart()
    assert listed(app) == ["Folders", "Novel", " Three", " One", "Today", "Two"]
    click(app, "One")
    drag_selection_to(app, "Two")
    click(app, "Novel")
    assert listed(app) == ["Folders", "Novel", "Today", "Two", "One"]


def test_a_deleted_folder_leaves_its_chats_and_undo_files_them_again(app):
    ids = add_chats(app, "One", "Two")
    entries(app, "chat", *ids)["Move to a folder…"]()
    app.answer_name("Novel")
    entries(app, "folder", *app.workspace.filing.folders)["Delete"]()
    assert listed(app) == ["Today", "Two", "One"]
    app.click("Undo")
    assert listed(app) == ["Folders", "Novel", " Two", " One"]


def test_a_selection_is_exported_archived_and_deleted_as_one(app, rows, tmp_path):
    add_chats(app, "One", "Two", "Three")
    click(app, "Two")
    click(app, "One", Modifier.ShiftModifier)
    entries(app, "chat", *rows.selected_ids)["Export…"]()
    app.window.findChild(QFileDialog).fileSelected.emit(str(tmp_path / "two.json"))
    app.window.findChild(QFileDialog).close()
    app.until((tmp_path / "two.json").exists)
    assert [item["chat"]["title"] for item in json.loads((tmp_path / "two.json").read_bytes())] == [
        "Two",
        "One",
    ]
    entries(app, "chat", *rows.selected_ids)["Archive"]()
    assert listed(app) == ["Today", "Three"]
    assert "Archive" not in app.texts(app.window.sidebar)
    app.click("Archived chats")
    assert (listed(app), "Archive" in app.texts(app.window.sidebar)) == (["Today", "Two", "One"], True)
    app.activate()
    rows.setFocus()
    app.qtbot.keyClick(rows, Key.Key_A, Modifier.ControlModifier)
    app.qtbot.keyClick(rows, Key.Key_Delete)
    assert listed(app) == ["Nothing is archived"]
    app.click("Undo")
    assert listed(app) == ["Today", "Two", "One"]


def test_a_duplicate_has_every_branch_and_is_warm(app):
    app.message_actions.regenerate(app.send(prose(500, 0)))
    app.settle()
    original = app.chats.current
    entries(app, "chat", original.chat.id)["Duplicate"]()
    copy = app.chats.current
    assert [each.content for each in copy.every_message()] == [
        each.content for each in original.every_message()
    ]
    assert not copy.messages.keys() & original.messages.keys()
    stats = app.send("a").stats
    assert stats.read_tokens + stats.ahead_tokens < 48


def test_a_branch_moves_to_a_new_chat_and_back_by_undo(app):
    *_, aside, end = app.fill("a river", "a stone", "aside", "its end")
    app.chats.view(aside.parent_id)
    app.fill("main")
    entries(app, "branch", end.id)["Move to a new chat"]()
    assert [message.content for message in app.path] == ["a river", "a stone", "aside", "its end"]
    assert (app.sidebar("chat"), len(app.chats.find(end.chat_id).messages)) == (["aside", "Filled"], 3)
    app.click("Undo")
    assert (app.sidebar("chat"), app.sidebar("branch")) == (["Filled"], ["aside", "main"])


def test_a_moved_branch_stays_warm_after_its_undo_has_passed(app):
    app.fill("a river", "a stone")
    app.chats.view(None)
    moved = app.send(prose(1500, 0))
    entries(app, "branch", moved.id)["Move to a new chat"]()
    made = app.chats.current.chat
    app.until(lambda: app.workspace.models.status.place_of(made.tip_id) != "cold")
    app.workspace.notices.confirm_deletion()
    stats = app.send("a").stats
    assert (stats.reused_tokens > 1400, app.workspace.models.status.totals.idle_tokens < 200) == (True, True)


def test_the_meter_is_red_while_the_draft_is_over_the_context(app):
    app.reload(context=512)
    meter = app.window.chat.composer.cost.meter
    app.editor.setPlainText(prose(900, 0))
    app.until(lambda: meter.property("over"))
    app.editor.setPlainText("a")
    app.until(lambda: not meter.property("over"))
