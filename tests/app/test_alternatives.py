"""Several replies to one message, asked for at once."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu

from app.settings import KnownModel, Preset
from engine.chat import Remote, Sampling
from engine.events import Delta, Titled
from tests.app.driver import files_holding
from tests.app.remote_server import remote_server
from tests.models import prose


def branch_rows(app):
    """In the sidebar, once the last reply's siblings are unfolded."""
    if app.sidebar("fold"):
        app.chats.toggle_fold(app.path[-1].parent_id)
    return app.sidebar("branch")


def cards(app):
    board = app.transcript.board
    return list(board.cards.values()) if board else []


def replies(app):
    """All that answer the last question on view."""
    return app.chats.current.children(app.path[-1].parent_id)


def endings(app):
    return [reply.stats and reply.stats.ending for reply in replies(app)]


def send_several(app, count, text="a river"):
    app.press(f"Ctrl+{count}")
    app.send(text)
    return replies(app)


def hold_several(app, traffic, count, tokens=200):
    """Returns with the engine held, at a moment when a reply has text and none has ended."""
    app.limit_replies(tokens)
    app.press(f"Ctrl+{count}")
    traffic.hold_when_writing()
    app.send("a river", wait=False)
    app.until(lambda: traffic.is_held)
    app.until(lambda: any(card.message_view.body.text.toPlainText() for card in cards(app)))


@pytest.mark.parametrize("count", [2, 3, 4])
def test_each_reply_is_a_request_of_its_own_and_a_sibling(traffic, app, count):
    written = send_several(app, count)
    assert [request.message_id for request in traffic.generates] == [reply.id for reply in written]
    assert len({request.id for request in traffic.generates}) == count
    assert [card.message_view.message for card in cards(app)] == written
    assert [reply.stats.written_tokens for reply in written] == [8] * count
    assert len({reply.content for reply in written}) == count
    assert len(branch_rows(app)) == count


def test_a_fixed_seed_is_counted_up_and_gives_the_same_replies_again(app):
    app.workspace.preferences.change(defaults=Preset(sampling=Sampling(max_tokens=6, seed=40)))
    first = send_several(app, 3)
    app.chats.new()
    second = send_several(app, 3)
    assert [reply.stats.seed for reply in first] == [40, 41, 42]
    assert [reply.content for reply in first] == [reply.content for reply in second]


def test_the_prompt_is_read_once(app):
    app.workspace.preferences.change(read_ahead=False)
    written = send_several(app, 4, prose(600, 0))
    assert 600 < sum(reply.stats.read_tokens for reply in written) < 700


def test_text_that_arrives_interleaved_grows_in_its_own_card(traffic, app):
    traffic.hold()
    app.press("Ctrl+3")
    app.send("a river", wait=False)
    for word in ("up", "down"):
        for number, request in enumerate(traffic.generates, 1):
            traffic.listeners[request.id](Delta(request.id, "", f"{word}{number};"))
    expected = ["up1;down1;", "up2;down2;", "up3;down3;"]
    app.until(lambda: [card.message_view.body.text.toPlainText() for card in cards(app)] == expected)
    assert all(card.stop.isVisible() for card in cards(app))
    app.until(lambda: branch_rows(app) == expected)


def test_a_card_stays_at_its_start_until_it_is_scrolled_to_its_end(traffic, app):
    traffic.hold()
    app.press("Ctrl+2")
    app.send("a river", wait=False)
    request = traffic.generates[0]
    bar = cards(app)[0].text.verticalScrollBar()

    def grow():
        before = bar.maximum()
        traffic.listeners[request.id](Delta(request.id, "", "line\n\n" * 60))
        app.until(lambda: bar.maximum() > before + 100)

    grow()
    assert bar.value() == 0
    bar.setValue(bar.maximum())
    grow()
    assert bar.value() == bar.maximum()


def test_each_has_its_own_stop(traffic, app):
    hold_several(app, traffic, 3)
    assert [reply.state for reply in replies(app)] == ["streaming"] * 3
    app.click("Stop reply 2")
    traffic.release()
    app.settle()
    assert endings(app) == ["max_tokens", "stopped", "max_tokens"]
    headers = [app.texts(card).split(" | ")[:2] for card in cards(app)]
    assert headers == [["Reply 1", "cut short"], ["Reply 2", "stopped"], ["Reply 3", "cut short"]]
    assert not any(card.stop.isVisible() for card in cards(app))


def test_escape_stops_them_all(traffic, app):
    hold_several(app, traffic, 4)
    app.press("Esc")
    traffic.release()
    app.settle()
    assert endings(app) == ["stopped"] * 4


def test_keeping_one_in_mid_reply_stops_the_others_and_loses_no_text(traffic, app):
    hold_several(app, traffic, 3)
    before = replies(app)
    app.click("Keep reply 3")
    assert (cards(app), app.path[-1].id) == ([], before[2].id)
    traffic.release()
    app.settle()
    assert endings(app) == ["stopped", "stopped", "max_tokens"]
    assert all(now.content.startswith(then.content) for then, now in zip(before, replies(app), strict=True))


def test_a_stopped_one_can_go_on_while_the_others_are_still_written(traffic, app):
    hold_several(app, traffic, 2)
    app.click("Stop reply 1")
    traffic.hold_when_writing(deltas=20)
    app.until(lambda: traffic.is_held and endings(app) == ["stopped", None])
    assert app.path[-1].id == replies(app)[1].id  # the next message would follow the one that goes on
    app.click("Continue", cards(app)[0])
    traffic.release()
    app.settle()
    assert endings(app) == ["max_tokens"] * 2


def test_the_chat_goes_on_from_the_kept_one_and_the_others_stay(traffic, app):
    written = send_several(app, 3, prose(300, 0))
    app.press("Alt+2")
    assert "2 / 3" in app.texts(app.view(written[1]))
    app.press("Ctrl+1")
    answer = app.send("a stone")
    assert traffic.generates[-1].chat.messages[1].id == written[1].id
    assert answer.stats.reused_tokens > 300
    app.restart()
    stored = app.chats.current.children(written[0].parent_id)
    assert [reply.content for reply in stored] == [reply.content for reply in written]
    app.click("Next branch", app.view(written[1]))
    assert (app.path[-1].id, cards(app)) == (written[2].id, [])


def test_writing_on_keeps_the_one_that_is_marked(app):
    written = send_several(app, 2)
    app.press("Ctrl+]")
    assert "to go on from reply 2" in app.texts()
    later = send_several(app, 2, "a stone")
    assert app.path[1].id == written[1].id
    assert [card.message_view.message for card in cards(app)] == later


def test_regenerating_several_leaves_the_earlier_reply_a_step_away(app):
    first = app.send("a river")
    app.click("Regenerate several at once", app.view(first))
    (menu,) = [menu for menu in app.window.findChildren(QMenu) if menu.isVisible()]
    app.qtbot.keyClick(menu, Qt.Key.Key_3)
    app.settle()
    assert (len(cards(app)), len(replies(app))) == (3, 4)
    assert "2–4 / 4" in app.texts()
    app.click("Previous branch", app.transcript.board)
    assert (app.path[-1].id, cards(app)) == (first.id, [])


def test_the_chat_takes_the_first_title_that_any_of_them_brings(traffic, app):
    traffic.hold()
    app.press("Ctrl+3")
    app.send("a river", wait=False)
    for request, title in zip(reversed(traffic.generates), ["Rivers", "Streams", "Brooks"], strict=True):
        app.workspace.worker.broadcast.emit(Titled(request.message_id, title))
    assert app.chats.current.chat.title == "Rivers"


def test_branches_are_named_without_fences_and_heading_marks(app):
    contents = ["```python\nx = 1  # one\n```", "## Day one\n\nWalk", "#1 is best"]
    for reply, content in zip(send_several(app, 3), contents, strict=True):
        app.chats.current.change(reply.id, content=content)
    app.chats.announce_path()
    assert branch_rows(app) == ["x = 1 # one", "Day one Walk", "#1 is best"]


def test_the_choice_is_still_open_after_a_restart(app):
    written = send_several(app, 3)
    app.restart()
    assert [card.message_view.message for card in cards(app)] == written


def test_deleting_one_leaves_the_others_side_by_side(app):
    written = send_several(app, 3)
    app.click("Delete from here on", cards(app)[0])
    assert [card.message_view.message.id for card in cards(app)] == [reply.id for reply in written[1:]]
    app.click("Undo")
    assert len(cards(app)) == 3


def test_a_message_that_is_refused_goes_back_to_the_draft_once(app):
    app.reload(context=512)
    app.press("Ctrl+3")
    app.send(prose(600, 0))
    assert (app.chats.current.messages, app.editor.text) == ({}, prose(600, 0))


def test_those_of_a_temporary_chat_touch_no_disk(app):
    app.press("Ctrl+Shift+N")
    written = send_several(app, 2)
    assert len(cards(app)) == 2
    assert files_holding(app.folders.data.parent, written[0].id) == []


@pytest.mark.parametrize(("width", "rows"), [(1900, 1), (1200, 2), (760, 4)])
def test_the_cards_wrap_in_a_narrow_window(app, width, rows):
    app.window.resize(width, 800)
    send_several(app, 4)
    board = app.transcript.board
    app.until(lambda: all(board.rect().contains(card.geometry()) for card in cards(app)))
    assert len({card.y() for card in cards(app)}) == rows


def test_find_looks_through_them_all(app):
    for reply in send_several(app, 2):
        app.chats.current.change(reply.id, content="hay\n\n" * 80 + "<b>needle</b>")
    app.chats.announce_path()
    last = cards(app)[1]
    app.until(lambda: last.message_view.body.text.is_complete and last.text.verticalScrollBar().maximum())
    assert last.text.verticalScrollBar().value() == 0
    app.press("Ctrl+F")
    bar = app.window.chat.find_bar
    app.qtbot.keyClicks(bar.query, "<b>needle")
    app.qtbot.keyClick(bar.query, Qt.Key.Key_Return)
    assert bar.count.text() == "2 of 2"
    assert last.text.verticalScrollBar().value() > 0


def test_a_remote_model_gets_a_request_for_each(app):
    app.workspace.preferences.change(defaults=Preset(sampling=Sampling(seed=40)))
    with remote_server() as server:
        server.deltas = [("word", None), ("", "stop")]
        remote = Remote(Remote.at(server.address).url, "any")
        app.workspace.models.load(remote.key, KnownModel(remote=remote))
        written = send_several(app, 3)
    assert [(reply.content, reply.stats.ending) for reply in written] == [("word", "complete")] * 3
    assert sorted(request["seed"] for request in server.received) == [40, 41, 42]
