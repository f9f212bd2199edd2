"""Replies that the real engine writes together."""

from app.settings import KnownModel
from engine.chat import Remote
from tests.app.remote_server import remote_server


def replies(app):
    return app.chats.current.children(app.path[-1].parent_id)


def test_alternatives_all_have_text_before_any_ends(traffic, app):
    app.limit_replies(200)
    app.press("Ctrl+4")
    traffic.hold_when_writing(4)
    app.send("a river", wait=False)
    app.until(lambda: traffic.is_held and all(reply.content for reply in replies(app)))
    assert [reply.state for reply in replies(app)] == ["streaming"] * 4


def test_a_second_chat_has_text_before_the_first_ends(traffic, app):
    app.limit_replies(200)
    traffic.hold_when_writing()
    app.send("a river", wait=False)
    app.until(lambda: traffic.is_held)
    first = app.chats.current
    app.chats.new()
    app.send("a stone", wait=False)
    traffic.hold_when_writing(2)
    app.until(lambda: traffic.is_held and app.path[-1].content)
    assert first.on_view[-1].state == "streaming"


def test_a_remote_model_gets_alternatives_as_parallel_requests(app):
    with remote_server() as server:
        server.deltas = [("word", None), ("", "stop")]
        server.may_end.clear()
        remote = Remote(Remote.at(server.address).url, "any")
        app.workspace.models.load(remote.key, KnownModel(remote=remote))
        app.press("Ctrl+3")
        app.send("a river", wait=False)
        app.until(lambda: [reply.content for reply in replies(app)] == ["word"] * 3)
        assert [reply.state for reply in replies(app)] == ["streaming"] * 3


def test_alternatives_are_live_while_they_are_written(traffic, app):
    app.limit_replies(200)
    app.press("Ctrl+4")
    traffic.hold_when_writing(4, deltas=3)
    app.send("a river", wait=False)
    app.until(lambda: traffic.is_held and all(reply.content for reply in replies(app)))
    app.qtbot.wait(20)
    assert {reply.id for reply in replies(app)} <= app.workspace.models.status.live_ids


def test_a_reply_that_has_to_take_turns_says_so_while_it_is_paused(traffic, app):
    app.reload(sequences=1)
    app.limit_replies(200)
    app.press("Ctrl+2")
    traffic.hold_when_writing(2, deltas=3)
    app.send("a river", wait=False)
    app.until(lambda: traffic.is_held and all(reply.content for reply in replies(app)))
    paused, running = app.transcript.board.cards.values()
    app.until(lambda: "Waiting for another reply" in app.texts(paused))
    assert "Waiting" not in app.texts(running)
