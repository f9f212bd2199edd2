"""A model that searches for itself, in the window."""

import pytest

from app.ui.chat.sources import Sources
from tests.app.passages.books import FACT, QUESTION
from tests.app.passages.steps import attach_searched, pin_searched, prompt_tokens
from tests.qwen import TEMPLATE, CountingDictation, call, thought

SEARCHING = thought("I will look.", call("search_documents", query="lighthouse"))
ANSWER = thought("There it is.", "Zebulon.")


@pytest.fixture
def model(app, upstream):
    app.observer = CountingDictation()
    app.restart()
    app.reload(template=(upstream / TEMPLATE).read_text("utf-8"), context=8192)
    app.limit_replies(400)
    return app.observer


def test_it_searches_and_reads_without_approval_and_each_round_reads_only_its_result(app, model, book):
    attach_searched(app, book)
    model.say(SEARCHING, thought("And then?", call("read_document", file="book.txt", at=601)), ANSWER)
    reply = app.send(QUESTION)
    question, first, found, second, read = app.path[-6:-1]
    assert (reply.content, question.passages) == ("Zebulon.", ())
    assert FACT in found.content
    assert [passage.place for passage in read.passages] == ["line 601"]
    assert second.stats.reused_tokens >= prompt_tokens(first)
    assert reply.stats.reused_tokens >= prompt_tokens(second)
    assert model.evaluated < len(read.content) + 100  # a token is at most a character
    assert not app.view(second).findChild(Sources)
    assert app.view(reply).findChild(Sources).text().count("<a ") == 2


def test_a_file_in_mid_chat_leaves_the_chat_warm(app, model, book):
    model.say(thought("Hm.", "Hello."), SEARCHING, ANSWER)
    before = app.send("Hello there, " * 20)
    attach_searched(app, book)
    reply = app.send(QUESTION)
    assert reply.content == "Zebulon."
    assert app.path[-3].stats.reused_tokens >= prompt_tokens(before)
    assert FACT in app.path[-2].content


def test_a_pin_is_read_with_its_tools(app, model, book):
    pin_searched(app, book)
    model.say(SEARCHING, ANSWER)
    assert app.send(QUESTION).content == "Zebulon."
    assert FACT in app.path[-2].content
    assert app.path[-3].stats.reused_tokens > prompt_tokens(app.path[-3]) - 100
