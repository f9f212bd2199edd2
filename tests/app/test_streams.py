"""Replies that wait, replies in several chats at once, and what each request is made with."""

from PySide6.QtCore import Qt

from app.store.records import Message
from app.store.values import StatsRecord
from tests.app.driver import complete
from tests.models import prose

BUSY = "still being written"


def writing_chats(app):
    app.until(lambda: app.is_drawn)
    return {row.text for row in app.window.sidebar.list.rows if row.trailing == "writing…"}


def hold_in_mid_reply(app, traffic, text="a river"):
    app.limit_replies(100)
    traffic.hold_when_writing()
    app.send(text, wait=False)
    app.until(lambda: traffic.is_held and app.path[-1].content)


def details(app, reply):
    view = app.view(reply)
    app.qtbot.mouseClick(view.figures, Qt.MouseButton.LeftButton)
    return view.figures.details.text()


def test_two_chats_write_at_once_and_the_sidebar_shows_which(traffic, app):
    app.fill("idle", "chat")
    app.chats.new()
    hold_in_mid_reply(app, traffic, "first")
    first = app.chats.current
    app.chats.new()
    app.send("second", wait=False)
    assert writing_chats(app) == {"first", "second"}
    app.click("Stop")
    traffic.hold_when_writing(deltas=20)
    app.until(lambda: traffic.is_held and app.path[-1].stats)
    assert writing_chats(app) == {"first"}
    traffic.release()
    app.settle()
    assert writing_chats(app) == set()
    assert (first.on_view[-1].stats.ending, app.path[-1].stats.ending) == ("max_tokens", "stopped")


def test_a_reply_that_is_stopped_in_the_queue_says_stopped_and_can_go_on(traffic, app):
    traffic.hold()
    app.send("a river", wait=False)
    app.click("Stop")
    traffic.release()
    app.settle()
    app.restart()
    view = app.view(app.path[-1])
    assert ("Stopped" in app.texts(view), view.figures) == (True, None)
    app.click("Continue")
    app.settle()
    assert app.path[-1].stats.written_tokens == 8
    assert traffic.generates[0].message_id == traffic.generates[1].message_id
    assert traffic.generates[0].id != traffic.generates[1].id


def test_a_reply_that_is_stopped_while_the_model_loads_says_so_at_once(traffic, app):
    traffic.hold()
    app.workspace.models.load(app.workspace.models.path)
    reply = app.send("a river", wait=False)
    assert app.texts(app.view(reply)) == "Waiting for the model"
    app.press("Esc")
    app.until(lambda: "Stopped" in app.texts(app.view(reply)))


def test_a_continuation_that_is_stopped_in_the_queue_keeps_its_text_and_figures(traffic, app):
    before = app.send("a river")
    traffic.hold()
    app.click("Continue")
    app.click("Stop")
    traffic.release()
    app.settle()
    after = app.path[-1]
    assert (after.content, after.stats.written_tokens, after.stats.ending) == (before.content, 8, "stopped")


def test_a_reply_that_never_began_does_not_unmark_the_turns_left_out(traffic, app):
    app.reload(context=512)
    app.fill(*(prose(50, index) for index in range(10)))
    app.send("a river")
    traffic.hold()
    app.send("a stone", wait=False)
    app.click("Stop")
    traffic.release()
    app.settle()
    assert any("no longer sees" in app.texts(app.view(message)) for message in app.path)


def test_the_notice_of_a_reply_being_written_goes_when_the_reply_ends(traffic, app):
    hold_in_mid_reply(app, traffic)
    app.press("Ctrl+R")
    app.until(lambda: BUSY in app.texts())
    traffic.release()
    app.settle()
    assert BUSY not in app.texts()


def test_the_notice_of_a_reply_being_written_stays_behind_in_its_chat(traffic, app):
    hold_in_mid_reply(app, traffic)
    app.press("Ctrl+R")
    app.until(lambda: BUSY in app.texts())
    app.press("Ctrl+N")
    assert BUSY not in app.texts()


def test_one_switch_turns_speculation_off_for_the_window_and_its_endpoint(traffic, app):
    app.send("a")
    complete(app)
    app.press("Ctrl+,")
    app.dialog.cache.speculation.click()
    app.dialog.reject()
    app.send("a")
    app.restart()
    app.send("a")
    complete(app)
    assert [request.speculates for request in traffic.generates] == [True, True, False, False, False]


def test_the_details_count_proposed_tokens_if_there_were_any(app):
    plain = StatsRecord("m", "complete", 1, 0, 5, 2000, 0.1, 2.0)
    speculated = StatsRecord(
        "m", "complete", 1, 0, 5, 2000, 0.1, 1.0, proposed_tokens=1500, accepted_tokens=900
    )
    added = app.chats.current.append(None, [Message("assistant", "a", stats=s) for s in (plain, speculated)])
    app.restart()
    assert "proposed" not in details(app, added[0])
    assert "proposed 1,500 tokens, and the model accepted 900" in details(app, added[1])
