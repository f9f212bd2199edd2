"""Changing anything in a chat, and losing nothing by it."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from app.settings import KnownModel, Preset
from app.store.records import Message
from app.ui.models.picker import ModelPicker
from engine.chat import Sampling
from tests.app.test_streams import hold_in_mid_reply
from tests.models import prose


def contents(messages):
    return [message.content for message in messages]


def edit(app, message, text, finish):
    view = app.view(message)
    app.click("Edit", view)
    view.editor.setPlainText(text)
    app.click(finish, view)


@pytest.mark.parametrize("index", [0, 1])
def test_a_saved_edit_keeps_the_turns_after_it_and_asks_nothing(traffic, app, index):
    original = app.fill("one", "two", "three", "four")
    edit(app, original[index], "mended", "Save")
    app.restart()
    assert contents(app.path) == [
        "mended" if at == index else each.content for at, each in enumerate(original)
    ]
    assert traffic.generates == []
    app.click("Previous branch", app.view(app.path[index]))
    assert [message.id for message in app.path] == [message.id for message in original]


def test_saving_an_unchanged_message_makes_no_branch(app):
    reply = app.fill("one", "two\r\nlines")[1]
    app.click("Edit", app.view(reply))
    app.click("Save")
    assert len(app.chats.current.messages) == 2


def test_a_saved_question_can_be_answered_later(app):
    edit(app, app.fill("one")[0], "a river", "Save")
    app.click("Get a reply")
    app.settle()
    assert (app.path[0].content, app.path[1].stats.written_tokens) == ("a river", 8)


def test_a_message_is_removed_from_the_middle_and_the_chat_goes_on(app):
    original = app.fill("one", "two", "three", "four")
    app.choose_from_menu(original[1], "Remove, keeping what follows")
    assert contents(app.path) == ["one", "three", "four"]
    assert original[-1].id in app.chats.current.messages
    assert app.send("a").stats.written_tokens == 8


def test_a_changed_branch_is_read_ahead_even_if_the_cache_has_no_room(app):
    app.reload(sequences=1)
    for tier in ("ram_mib", "disk_mib"):
        app.workspace.preferences.set_cache(tier, 0)
    app.fill(*(prose(200, index) for index in range(4)))
    app.send("a river")
    edit(app, app.path[1], "mended", "Save")
    app.until(lambda: app.path[-1].id in app.workspace.models.status.live_ids)
    app.until(lambda: (cost := app.workspace.drafts.cost) and cost.unread_tokens < 32)


@pytest.mark.parametrize("index", [1, 3])
def test_a_whole_reply_is_continued_as_a_branch(traffic, app, index):
    original = app.fill("one", "a river", "three", "a river")
    app.click("Continue", app.view(original[index]))
    app.settle()
    reply = app.path[-1]
    assert (reply.parent_id, reply.content[:7]) == (original[index].parent_id, "a river")
    assert len(reply.content) > 7
    assert traffic.generates[0].must_go_on
    assert app.chats.current.messages[original[index].id].content == "a river"


def test_a_reply_is_continued_from_its_editor(app):
    edit(app, app.fill("one", "two")[1], "a stone ", "Continue from this")
    app.settle()
    assert (app.path[-1].content[:7], app.path[-1].stats.written_tokens) == ("a stone", 8)


def test_messages_sent_during_a_reply_wait_their_turns(traffic, app):
    hold_in_mid_reply(app, traffic)
    for text in ("a stone", "a third"):
        app.send(text, wait=False)
    assert (app.editor.text, len(traffic.generates)) == ("", 1)
    assert "Waiting for the reply before it" in app.texts(app.view(app.path[-1]))
    conversation = app.chats.current
    app.chats.new()
    traffic.release()
    app.settle()
    path = conversation.on_view
    assert [message.stats.written_tokens for message in path[1::2]] == [100] * 3
    assert [message.text for message in traffic.generates[2].chat.messages] == contents(path[:-1])


def test_a_reply_grows_on_screen_while_a_message_waits_behind_it(traffic, app):
    hold_in_mid_reply(app, traffic)
    reply = app.path[-1]
    app.send("a stone", wait=False)
    traffic.hold_when_writing(deltas=20)
    app.until(lambda: len(app.view(reply).body.text.content.text) > len(reply.content) + 10)


@pytest.mark.parametrize("interrupt", [lambda app: app.press("Esc"), lambda app: app.restart()])
def test_a_waiting_message_is_kept_and_not_sent_after_a_stop(traffic, app, interrupt):
    hold_in_mid_reply(app, traffic)
    app.send("a stone", wait=False)
    interrupt(app)
    traffic.release()
    app.settle()
    assert (contents(app.path[2:]), len(traffic.generates)) == (["a stone", ""], 1)
    app.click("Continue", app.view(app.path[-1]))
    app.settle()
    assert (len(app.path), app.path[-1].stats.written_tokens) == (4, 100)


def test_a_message_that_waited_behind_a_refused_one_goes_back_with_it(traffic, app):
    app.reload(context=512)
    traffic.hold()
    for text in (prose(600, 0), "a stone"):
        app.send(text, wait=False)
    traffic.release()
    app.settle()
    assert (app.path, app.editor.text) == ([], f"{prose(600, 0)}\n\na stone")


def test_a_name_follows_the_story_through_regenerate(app):
    app.message_actions.name_branch(app.send("a river").id, "Story")
    app.press("Ctrl+R")
    app.settle()
    app.send("a stone")
    assert [leaf.branch_name for leaf in app.chats.current.leaves()] == ["", "Story"]


def test_regenerating_with_another_model_names_both(app, tiny):
    models = app.workspace.models
    first = models.path
    models.load(str(tiny("hybrid")), KnownModel(name="Other"))
    app.until(lambda: not models.loading)
    before = app.send("a river")
    assert "Other" not in app.view(before).figures.text()
    app.choose_from_menu(before, "Regenerate with…")
    picker = app.window.findChild(ModelPicker)
    app.until(lambda: first in [row.id for row in picker.list.rows])
    picker.list.chosen.emit(next(row for row in picker.list.rows if row.id == first))
    app.settle()
    after = app.path[-1]
    assert (after.parent_id, after.stats.model) == (before.parent_id, models.info.name)
    assert after.stats.model in app.view(after).figures.text()
    app.press("Ctrl+[")
    assert "Other" in app.view(before).figures.text()


def test_sending_loads_the_model_that_was_unloaded(app):
    app.workspace.models.unload()
    app.until(lambda: app.workspace.models.info is None)
    app.editor.setPlainText("a river")
    app.click("Send")
    app.settle()
    assert app.path[-1].stats.written_tokens == 8


def test_a_stop_string_ends_the_reply(app):
    app.workspace.preferences.change(defaults=Preset(sampling=Sampling(max_tokens=40, seed=1)))
    whole = app.send("a river").content
    stop = whole[len(whole) // 2 :][:6]
    sampling = Sampling(max_tokens=40, seed=1, stop_strings=(stop,))
    app.workspace.preferences.change(defaults=Preset(sampling=sampling))
    app.press("Ctrl+R")
    app.settle()
    assert app.path[-1].content == whole.partition(stop)[0]


def test_the_whole_chat_is_copied_without_its_reasoning(app):
    app.chats.current.append(None, [Message("user", "one"), Message("assistant", "**two**", "a thought")])
    app.press("Ctrl+Shift+L")
    text = QGuiApplication.clipboard().text()
    assert ("one" in text, "**two**" in text, "a thought" in text) == (True, True, False)


def test_a_selection_is_quoted_after_the_draft(app):
    reply = app.fill("one", "first line\n\nsecond line")[1]
    app.editor.setPlainText("About this:")
    app.view(reply).body.text.select(6, 17)
    app.choose_from_menu(reply, "Quote")
    app.qtbot.keyClick(app.editor, Qt.Key.Key_X)
    assert app.workspace.drafts.now.text == "About this:\n\n> line\n> second\n\nx"
