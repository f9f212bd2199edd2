"""Nothing that the user typed or did is lost by leaving it."""

from contextlib import closing

import pytest
from PySide6.QtCore import Qt

from app.store.records import Message
from app.store.store import Store
from app.store.values import SamplingRecord
from app.ui.sidebar.menus import pin_entries
from tests.app.driver import files_holding
from tests.app.test_chat_settings import open_settings
from tests.models import prose

TYPED = "an unsent\u00a0<b>thought</b> 山"


def start_from_pin(app):
    app.workspace.pins.create("Guide", [Message("user", "a river"), Message("assistant", "a stone")])
    app.choose("pin", "Guide")


def change(app, **changes):
    app.chats.change(app.chats.current.chat.id, **changes)


def edit_pin(app):
    (id,) = app.workspace.pins.all
    pin_entries(app.window, app.workspace, id)["Edit…"]()
    return app.dialog


def type_into_editor(app, message):
    view = app.view(message)
    view.edit()
    view.editor.setPlainText(TYPED)
    return view


@pytest.mark.parametrize(
    "act",
    [
        lambda app: app.message_actions.regenerate(app.path[-1]),
        lambda app: change(app, starred=True),
        lambda app: change(app, archived=True),
        lambda app: change(app, thinking=False),
        lambda app: change(app, sampling=SamplingRecord(seed=1)),
        lambda app: app.message_actions.name_branch(app.path[-1].id, "Mine"),
        lambda app: app.message_actions.delete(app.path[-1]),
        lambda app: type_into_editor(app, app.path[0]),
    ],
)
def test_a_chat_that_anything_was_done_to_stays(app, act):
    start_from_pin(app)
    act(app)
    app.settle()
    id = app.chats.current.chat.id
    message_ids = set(app.chats.current.messages)
    app.restart()
    app.chats.new()
    assert set(app.chats.find(id).messages) == message_ids


def test_a_chat_that_was_only_looked_at_goes(app):
    start_from_pin(app)
    open_settings(app)
    app.editor.setPlainText("a")
    app.workspace.drafts.save()
    app.editor.clear()
    app.restart()
    app.chats.new()
    assert app.sidebar("chat") == ["New chat"]


def test_an_edit_outlasts_switching_escape_and_a_restart(app):
    question, _ = app.fill("a river", "a stone")
    type_into_editor(app, question)
    app.chats.new()
    app.chats.open(question.chat_id)
    assert app.transcript.reveal(question.id).editor.text == TYPED
    app.qtbot.keyClick(app.transcript.reveal(question.id).editor, Qt.Key.Key_Escape)
    app.until(lambda: "unsent edit" in app.texts())
    app.restart()
    editor = app.transcript.reveal(question.id).editor
    assert editor.text == TYPED
    app.qtbot.keyClick(editor, Qt.Key.Key_Return)
    app.settle()
    assert (app.path[0].content, app.chats.current.chat.edits) == (TYPED, {})


def test_an_edit_goes_when_it_is_discarded_and_comes_back_with_its_message(app):
    _, reply = app.fill("a river", "a stone")
    type_into_editor(app, reply)
    app.message_actions.delete(reply)
    assert app.chats.current.chat.edits == {}
    app.click("Undo")
    assert app.transcript.reveal(reply.id).editor.text == TYPED
    app.click("Cancel", app.transcript.reveal(reply.id))
    app.click("Discard")
    app.press("Ctrl+N")
    app.chats.open(reply.chat_id)
    assert app.transcript.reveal(reply.id).editor is None


def test_what_is_typed_reaches_the_disk_without_a_quit(app):
    type_into_editor(app, app.fill("a river")[0])
    app.press("Ctrl+P")
    app.dialog.instructions.setPlainText("rules")
    with closing(Store(app.folders.database)) as other:
        app.until(lambda: [draft.text for draft in other.pin_drafts()] == ["rules"])
        assert list(other.chat(app.chats.current.chat.id).edits.values()) == [TYPED]


def test_what_is_typed_in_a_temporary_chat_is_kept_in_memory_alone(app):
    app.chats.new(temporary=True)
    (question,) = app.fill("a river")
    type_into_editor(app, question)
    open_settings(app).form.prompt.setPlainText(TYPED)
    app.chats.new()
    app.workspace.save_all()
    app.chats.open(question.chat_id)
    assert app.transcript.reveal(question.id).editor.text == TYPED
    assert files_holding(app.folders.data, "thought") == []


def test_a_system_prompt_is_kept_until_it_is_applied(app):
    id = app.chats.current.chat.id
    open_settings(app).form.prompt.setPlainText("be brief")
    app.chats.new()
    app.restart()
    app.chats.open(id)
    assert app.path == []
    app.click("Apply", open_settings(app))
    assert ([message.content for message in app.path], app.chats.current.chat.edits) == (["be brief"], {})


def test_a_new_pin_is_kept_until_it_is_made(app, tmp_path):
    (tmp_path / "guide.md").write_text("a river")
    app.press("Ctrl+P")
    app.dialog.instructions.setPlainText("rules")
    app.dialog.add_files([tmp_path / "guide.md"])
    app.until(app.dialog.confirm.isEnabled)
    app.restart()
    app.press("Ctrl+P")
    app.click("Pin", app.dialog)
    (pin,) = app.workspace.pins.all.values()
    assert (pin.name, pin.messages[0].content) == ("guide", "rules")
    assert [(file.name, file.text) for file in pin.messages[0].attachments] == [("guide.md", "a river")]
    app.press("Ctrl+P")
    assert app.dialog.instructions.toPlainText() == ""


def test_changes_to_a_pin_are_kept_until_they_are_discarded(app):
    app.workspace.pins.create("Guide", [Message("system", "old")])
    edit_pin(app).instructions.setPlainText("new")
    app.qtbot.keyClick(app.dialog, Qt.Key.Key_Escape)
    app.workspace.pins.release(*app.workspace.pins.all.values())
    app.click("Undo")
    app.restart()
    assert edit_pin(app).instructions.toPlainText() == "new"
    app.click("Discard", app.dialog)
    assert app.dialog.instructions.toPlainText() == "old"
    app.restart()
    assert app.chats.saved.pin_drafts() == []


def test_a_refused_pin_goes_back_into_its_dialog(app):
    app.restart(ram_mib=1)
    app.workspace.pins.create("Large", [Message("system", prose(2000, 0))])
    app.until(lambda: not app.workspace.pins.all)
    app.press("Ctrl+P")
    assert app.dialog.instructions.toPlainText() == prose(2000, 0)
