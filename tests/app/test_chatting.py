import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QInputMethodEvent
from PySide6.QtWidgets import QApplication

from app.settings import Preset
from engine.chat import Sampling
from tests.app.test_streams import details
from tests.models import prose


def test_editing_and_regenerating_erase_nothing(app):
    first = app.send("a river")
    question = app.path[0]
    app.click("Regenerate", app.view(first))
    app.settle()
    for message, text in ((app.path[1], "my own answer"), (question, "a stone")):
        view = app.view(message)
        app.click("Edit", view)
        app.until(lambda view=view: view.editor.isVisible() and view.height() > view.editor.height())
        view.editor.setPlainText(text)
        app.qtbot.keyClick(view.editor, Qt.Key.Key_Return)
        app.settle()
    assert (len(app.chats.current.leaves()), app.path[0].content) == (4, "a stone")
    app.click("Previous branch", app.view(app.path[0]))
    assert [message.content for message in app.path] == ["a river", "my own answer"]
    assert "3 / 3" in app.texts(app.view(app.path[1]))


def test_branching_from_an_earlier_reply(app):
    first = app.send(prose(300, 0))
    app.send("a river")
    app.click("Branch from here", app.view(first))
    assert "starts a new branch" in app.texts()
    reply = app.send("a stone")
    assert (len(app.path), len(app.sidebar("branch"))) == (4, 2)
    assert reply.stats.read_tokens < 32


def test_a_restart_returns_to_the_same_place_warm(app):
    app.send(prose(500, 0))
    app.editor.setPlainText("half a thought")
    before = app.path
    app.restart()
    assert (app.path, app.editor.text) == (before, "half a thought")
    app.until(
        lambda: [row.place for row in app.window.sidebar.list.rows if row.kind == "chat"] == ["on disk"]
    )
    assert app.send("a").stats.read_tokens < 32


def test_drafts_stay_with_their_chats(app):
    app.send("a river")
    first = app.chats.current.chat.id
    app.editor.setPlainText("one")
    app.press("Ctrl+N")
    assert app.editor.text == ""
    app.editor.setPlainText("two")
    app.chats.open(first)
    assert app.editor.text == "one"
    app.choose("chat", "New chat")
    assert app.editor.text == "two"


def test_stop_and_continue(app):
    app.limit_replies(0)
    app.send("a", wait=False)
    app.until(lambda: app.path[-1].content)
    app.click("Stop")
    app.settle()
    stopped = app.path[-1]
    assert stopped.stats.ending == "stopped"
    app.limit_replies(20)
    app.click("Continue")
    app.settle()
    assert app.path[-1].id == stopped.id
    assert app.path[-1].content.startswith(stopped.content)
    assert len(app.path[-1].content) > len(stopped.content)


def test_stop_during_a_long_read(app):
    app.reload(context=32768)
    app.send(prose(20_000, 0), wait=False)
    app.until(lambda: "Reading" in app.texts(app.transcript))
    app.press("Esc")
    app.settle()
    assert app.path[-1].stats.read_tokens < 20_000
    app.press("Ctrl+N")
    assert app.send("a").stats.written_tokens == 8


def test_a_reply_finishes_in_its_own_chat(app):
    app.limit_replies(400)
    app.send("a river", wait=False)
    first = app.chats.current.chat.id
    app.press("Ctrl+N")
    app.settle()
    assert app.path == []
    app.chats.open(first)
    assert app.path[-1].stats.written_tokens == 400


def test_deleting_a_question_while_its_reply_streams(app):
    app.send("a river")
    kept = app.path
    app.limit_replies(0)
    app.send("a stone", wait=False)
    app.until(lambda: app.path[-1].content)
    app.message_actions.delete(app.path[-2])
    app.limit_replies(4)
    app.restart()
    assert [message.id for message in app.chats.current.messages.values()] == [message.id for message in kept]
    assert app.send("a").stats.written_tokens == 4


def test_deletions_can_be_undone(app):
    app.fill("one", "two", "three", "four")
    before = app.path
    app.click("Delete from here on", app.view(before[2]))
    assert len(app.path) == 2
    app.click("Undo")
    app.chats.delete(app.chats.current.chat.id)
    assert app.sidebar("chat") == ["New chat"]
    app.click("Undo")
    app.restart()
    assert [message.id for message in app.path] == [message.id for message in before]


def test_a_deleted_chat_leaves_the_cache(app):
    app.send(prose(300, 0))
    app.until(lambda: app.cache.disk_bytes)
    app.chats.delete(app.chats.current.chat.id)
    app.restart()
    assert list(app.folders.cache.iterdir()) == []


def test_a_message_too_long_for_the_context_goes_back_to_the_draft(app):
    app.reload(context=512)
    app.send(prose(600, 0))
    assert (app.path, app.editor.text) == ([], prose(600, 0))
    assert "608 tokens, and the context holds 512" in app.texts()


def test_turns_left_out_are_marked(app):
    app.reload(context=512)
    app.fill(*(prose(50, index) for index in range(10)))
    reply = app.send(prose(20, "last"))
    app.qtbot.mouseClick(app.view(reply).figures, Qt.MouseButton.LeftButton)
    assert "left out to fit the context" in app.texts(app.view(reply))
    count = reply.stats.left_out[1]
    marked = [message for message in app.path if "no longer sees" in app.texts(app.view(message))]
    assert marked == [app.path[count - 1]]
    assert f"the {count} messages above" in app.texts(app.view(marked[0]))


def test_enter_during_composition_sends_nothing(app):
    app.editor.setPlainText("a")
    QApplication.sendEvent(app.editor, QInputMethodEvent("やま", []))
    app.qtbot.keyClick(app.editor, Qt.Key.Key_Return)
    assert app.path == []
    committed = QInputMethodEvent()
    committed.setCommitString("山")
    QApplication.sendEvent(app.editor, committed)
    app.qtbot.keyClick(app.editor, Qt.Key.Key_Return)
    assert "山" in app.path[0].content


def test_a_temporary_chat_touches_no_disk(app):
    app.press("Ctrl+Shift+N")
    app.send("xylophone " + prose(300, 0))
    app.editor.setPlainText("xylophone draft")
    app.press("Ctrl+N")
    app.choose("chat", app.sidebar("chat")[0])
    assert app.send("a").stats.read_tokens < 32
    app.restart()
    assert not app.folders.cache.exists()
    assert not any(b"xylophone" in file.read_bytes() for file in app.folders.data.iterdir() if file.is_file())


def test_a_chat_has_its_own_system_prompt_and_sampling(app):
    app.send("a river")
    app.press("Ctrl+I")
    form = app.window.panes.settings.form
    form.show_preset(Preset("Be brief.", Sampling(max_tokens=3)))
    form.save_preset("Brief")
    form.apply_preset("Brief")
    app.click("Apply")
    assert app.send("a").stats.written_tokens == 3
    assert [message.content for message in app.path[:2]] == ["Be brief.", "a river"]
    assert len(app.sidebar("branch")) == 2
    app.press("Ctrl+N")
    assert app.send("a").stats.written_tokens == 8
    app.restart()
    assert app.workspace.preferences.now.presets["Brief"].system_prompt == "Be brief."


def test_a_title_that_the_user_typed_is_never_replaced(app):
    app.fill("one", "two")
    id = app.chats.current.chat.id
    app.workspace.replies.titled.emit(id, "Suggested")
    assert app.sidebar("chat") == ["Suggested"]
    app.chats.rename(id, "Mine")
    app.workspace.replies.titled.emit(id, "Suggested")
    assert app.sidebar("chat") == ["Mine"]


def test_copy_gives_the_message_as_written(app):
    text = "**a** && b\n```\n#include <vector>\n```"
    app.click("Copy", app.view(app.fill("q", text)[1]))
    assert QGuiApplication.clipboard().text() == text


def test_a_model_that_cannot_load_says_why(app, tmp_path):
    (tmp_path / "page.gguf").write_text("<html>")
    app.workspace.models.load(str(tmp_path / "page.gguf"))
    app.until(lambda: "page.gguf is not a GGUF file" in app.texts())
    assert app.send("a").stats.written_tokens == 8  # the earlier model is still there


@pytest.mark.parametrize("read_ahead", [True, False])
def test_a_draft_is_read_ahead_unless_that_is_turned_off(app, read_ahead):
    drafts = app.workspace.drafts
    app.workspace.preferences.change(read_ahead=read_ahead)
    app.editor.setPlainText(prose(300, 0))
    app.until(lambda: drafts.cost and drafts.cost.tokens > 300)
    app.until(lambda: not read_ahead or not drafts.cost.unread_tokens)
    reply = app.send(prose(300, 0))
    assert (reply.stats.ahead_tokens > 300, reply.stats.read_tokens == 0) == (read_ahead, read_ahead)
    assert ("read ahead" in details(app, reply)) == read_ahead


def test_a_system_prompt_written_before_the_first_message_is_kept(app):
    app.message_actions.set_system_prompt("Long and careful instructions")
    id = app.chats.current.chat.id
    app.press("Ctrl+N")
    app.chats.open(id)
    assert [message.content for message in app.path] == ["Long and careful instructions"]


def test_tab_reaches_every_button_of_a_message(app):
    view = app.view(app.send("a"))
    view.body.text.setFocus()
    reached = set()
    for _ in range(11):
        app.qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
        reached.add(QApplication.focusWidget().accessibleName())
    assert {
        "Copy",
        "Edit",
        "Regenerate",
        "Branch from here",
        "Pin up to here",
        "Delete from here on",
    } <= reached


def test_reading_ahead_begins_when_an_editor_opens(app):
    messages = app.fill(*(prose(200, index) for index in range(8)))
    view = app.view(messages[4])
    view.edit()
    app.until(lambda: app.workspace.models.status.live_ids == {message.id for message in messages[:4]})
    view.editor.setPlainText("a stone")
    app.qtbot.keyClick(view.editor, Qt.Key.Key_Return)
    app.settle()
    assert (app.path[4].content, len(app.path)) == ("a stone", 6)
    assert app.path[5].stats.read_tokens < 32
