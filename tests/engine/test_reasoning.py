import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.output.reasoning import THINK, ReasoningSplitter, format_of

HARMONY, GEMMA = format_of("<|channel|>analysis<|message|>"), format_of("<|channel>thought")
CASES = [
    (THINK, "", "<think>\nplan\n</think>\n\n42", ("plan", "42")),
    (THINK, "assistant\n<think>\n", "plan</think>42, not </think>", ("plan", "42, not </think>")),
    (THINK, "<think>\n\n</think>\n\n", "42", ("", "42")),
    (THINK, "", "Write <think>this</think>", ("", "Write <think>this</think>")),
    (THINK, "", "<th", ("", "<th")),
    (THINK, "", "<think>cut off at </", ("cut off at </", "")),
    (
        HARMONY,
        "",
        "<|channel|>analysis<|message|>a b<|end|><|start|>assistant<|channel|>final<|message|>42",
        ("a b", "42"),
    ),
    (HARMONY, "", "<|channel|>final<|message|>42", ("", "42")),
    (GEMMA, "", "<|channel>thought\nplan\n<channel|>42", ("plan", "42")),
    (GEMMA, "<|channel>thought\n<channel|>", "42", ("", "42")),
]


def split(format, prompt_end, pieces):
    splitter = ReasoningSplitter(format, prompt_end)
    parts = [*map(splitter.feed, pieces), splitter.finish()]
    return tuple("".join(column) for column in zip(*parts, strict=True))


@pytest.mark.parametrize(("format", "prompt_end", "text", "expected"), CASES)
@given(cuts=st.sets(st.integers(1, 90)))
def test_however_the_stream_is_cut(format, prompt_end, text, expected, cuts):
    bounds = [0, *sorted(cuts), None]
    assert split(format, prompt_end, map(lambda a, b: text[a:b], bounds, bounds[1:])) == expected


def test_reasoning_streams_before_its_block_closes():
    splitter = ReasoningSplitter(THINK, "<think>")
    assert [splitter.feed("plan</th"), splitter.feed("ink>42")] == [("plan", ""), ("", "42")]
