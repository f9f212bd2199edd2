"""Several replies at once through the endpoint: a request's `n`, and clients beside each other."""

from collections import defaultdict

import pytest

from tests.app.test_endpoint import Served, read_tokens, user
from tests.models import prose


@pytest.fixture(scope="module")
def server(tiny, tmp_path_factory):
    served = Served(tiny("hybrid"), tmp_path_factory.mktemp("served"), "--context", "65536")
    yield served
    served.end()


def texts_of(completion):
    return [choice.message.content for choice in completion.choices]


def test_each_choice_is_the_reply_that_its_seed_gives_alone(server):
    messages = [user("a river")]
    options = {"temperature": 1, "max_tokens": 6}
    together = server.ask(messages, n=3, seed=7, **options)
    alone = [texts_of(server.ask(messages, seed=seed, **options))[0] for seed in (7, 8, 9)]
    assert texts_of(together) == alone
    assert len(set(alone)) == 3
    assert [choice.index for choice in together.choices] == [0, 1, 2]


def test_choices_without_a_seed_differ(server):
    assert len(set(texts_of(server.ask([user("a stone")], n=3, temperature=2, max_tokens=20)))) == 3


def test_streamed_choices_are_the_whole_ones(server):
    messages = [user("a garden")]
    options = {"n": 3, "seed": 1, "temperature": 1, "max_tokens": 6}
    *chunks, last = server.ask(messages, stream=True, stream_options={"include_usage": True}, **options)
    by_index = defaultdict(list)
    for chunk in chunks:
        (choice,) = chunk.choices
        by_index[choice.index].append(choice)
    for index, text in enumerate(texts_of(server.ask(messages, **options))):
        pieces = by_index[index]
        assert "".join(piece.delta.content or "" for piece in pieces) == text
        assert [piece.delta.role for piece in pieces] == ["assistant"] + [None] * (len(pieces) - 1)
        assert [piece.finish_reason for piece in pieces] == [None] * (len(pieces) - 1) + ["length"]
    assert {chunk.id for chunk in chunks} == {last.id}
    assert last.usage.completion_tokens == 18


def test_the_prompt_is_read_and_counted_once(server):
    messages = [user(prose(600, "once"))]
    read_before = server.get("/cache")["read_tokens"]
    done = server.ask(messages, n=4)
    read = server.get("/cache")["read_tokens"] - read_before
    assert 600 < read_tokens(done) <= read < 700
    assert done.usage.prompt_tokens == server.ask(messages).usage.prompt_tokens
    assert done.usage.total_tokens == done.usage.prompt_tokens + 4 * 4


def test_a_conversation_goes_on_from_any_choice_without_reading_its_prompt_again(server):
    messages = [user(prose(600, "any"))]
    for text in texts_of(server.ask(messages, n=3, temperature=1, seed=0)):
        assert read_tokens(server.ask([*messages, {"role": "assistant", "content": text}, user("a")])) < 50


def test_the_most_choices_that_are_allowed(server):
    assert len(server.ask([user("a")], n=32, max_tokens=1).choices) == 32


def test_choices_make_one_pin_under_the_id_that_earlier_versions_stored(server):
    messages = [{"role": "system", "content": "Be brief."}, user("a")]
    server.ask(messages, n=3, extra_body={"pin_messages": 1})
    (pin,) = server.get("/pins")["data"]
    assert pin["id"] == "26b00a71db82db07b50f54b18240ad78"
    assert pin["tokens"] > 0


def test_a_short_request_is_answered_while_endless_choices_are_written(server):
    with server.ask([user("a")], n=2, max_tokens=None, stream=True) as stream:
        begun = set()
        while len(begun) < 2:
            (choice,) = next(stream).choices
            assert choice.finish_reason is None
            begun.add(choice.index)
        ask = server.client.with_options(timeout=60).chat.completions.create
        assert ask(model="any", messages=[user("a river")], max_tokens=4).usage.completion_tokens == 4
