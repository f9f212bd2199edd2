import json

import pytest
from PySide6.QtWidgets import QPlainTextEdit

from app.exchange import own
from app.exchange.exporting import markdown_of
from app.store.for_engine import chat_of
from app.store.search import search
from app.store.values import SummaryRecord
from tests.app.driver import files_holding
from tests.models import prose
from tests.summaries import plain_summaries  # noqa: F401

WORD = "quokka"


@pytest.fixture
def long_chat(app):
    """Its last reply holds a summary that the engine wrote."""
    app.reload(context=2048)
    app.fill(*(prose(120, index) for index in range(12)))
    app.send("a river")
    app.until(lambda: app.path[-1].summary)
    return app.path


@pytest.fixture
def summarized(app):
    """Its fourth message holds a summary of the first two."""
    messages = app.fill(*(prose(50, index) for index in range(6)))
    app.chats.current.change(messages[3].id, summary=SummaryRecord(f"About a {WORD}.", 2))
    app.chats.announce_path()
    return app.path


def card(app):
    (key,) = [key for key in app.transcript.keys if key.startswith("summary")]
    app.transcript.place(app.transcript.keys.index(key))
    return app.transcript.views[key]


def prompt_tokens(reply):
    return reply.stats.reused_tokens + reply.stats.ahead_tokens + reply.stats.read_tokens


def summary_sent(app):
    return chat_of(app.chats.current, app.path).summary


def test_the_next_send_reads_only_itself_and_every_turn_stays(app, long_chat):
    assert "in place of the first" in app.texts(card(app))
    reply = app.send(prose(400, 0))
    assert reply.stats.read_tokens + reply.stats.ahead_tokens <= 400 + 32
    assert reply.stats.left_out == (0, 0)
    app.restart()
    assert [message.content for message in app.path[:14]] == [message.content for message in long_chat]
    assert app.path[13].summary == long_chat[13].summary


def test_a_refusal_falls_back_to_trimming_until_it_is_taken_back(app, long_chat):
    app.click("Refuse", card(app))
    assert app.send(prose(600, 0)).stats.left_out[1] > 0
    app.click("Use it", card(app))
    assert app.send("a river").stats.left_out == (0, 0)


def test_no_summary_is_asked_for_after_a_refusal_or_when_they_are_off(app, summarized, monkeypatch):
    def is_asked_for():
        sent = []
        with monkeypatch.context() as patch:
            patch.setattr(app.workspace.worker, "submit", sent.append)
            app.workspace.drafts.read_now()
        return sent[-1].summarizes

    assert is_asked_for()
    app.workspace.preferences.change(summarizes=False)
    assert not is_asked_for()
    app.workspace.preferences.change(summarizes=True)
    app.click("Refuse", card(app))
    assert not is_asked_for()


def test_the_model_reads_an_edited_summary(app, summarized):
    before = prompt_tokens(app.send("a river"))
    app.chats.view(summarized[-1].id)
    app.click("Edit the summary", card(app))
    app.dialog.findChild(QPlainTextEdit).setPlainText(f"About a {WORD}. {prose(200, 0)}")
    app.click("Save", app.dialog)
    assert prompt_tokens(app.send("a river")) - before == pytest.approx(200, abs=3)
    assert app.path[3].summary.is_edited


def test_branches_through_its_reply_use_it_and_an_earlier_edit_does_not(app, summarized):
    app.message_actions.save(summarized[4], "a bridge")
    assert summary_sent(app).last_replaced_id == summarized[1].id
    for message in summarized[:4]:
        app.message_actions.save(message, "a bridge")
        assert len(app.path) == 6
        assert not any(each.summary for each in app.path)


def test_it_is_found_exported_and_erased(app, summarized):
    (hit,) = search(app.chats.saved.db, WORD)
    assert (hit.message_id, hit.word) == (summarized[3].id, WORD)
    app.transcript.mark(hit.word, hit.message_id)
    assert card(app).text.isVisible()
    assert WORD in "".join(markdown_of(app.chats.current))
    (exported,) = json.loads(b"".join(own.encode([app.chats.current], [], [])))
    assert own.read(exported).messages[3].summary == summarized[3].summary

    app.message_actions.delete(summarized[2])
    app.restart()
    assert not files_holding(app.folders.database.parent, WORD)


def test_a_long_summary_unfolds_from_its_top(app, summarized):
    app.workspace.summaries.edit(summarized[3].id, prose(900, 0))
    app.chats.view(summarized[3].id)
    app.click("Summary of the chat so far, edited", card(app))
    app.qtbot.wait(20)
    shown = app.transcript.views[app.transcript.keys[-1]]
    assert shown.height() > app.transcript.height()
    assert shown.y() == 0


def test_a_pin_is_whole(app, summarized):
    app.message_actions.pin_up_to(summarized[-1], "Pin")
    (pin,) = app.workspace.pins.all.values()
    assert not any(message.summary for message in pin.messages)
