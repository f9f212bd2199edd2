"""Finding what one text has that another lacks."""

import random

import pytest

from app import differences as module
from app.differences import differences

STORY = "The ferry left at dawn, and nobody on the quay was awake to see it go."


def marked(text, *others):
    return [text[start:end] for start, end in differences(text, others)]


@pytest.mark.parametrize(
    ("text", "other", "expected"),
    [
        (STORY, STORY, []),
        (STORY, STORY.replace("dawn", "dusk"), ["dawn"]),
        (STORY, STORY.replace("The", "A").replace("go.", "go!"), ["The", "."]),
        (STORY, STORY.replace(" on the quay", ""), ["on the quay"]),
        (STORY, "Nothing was left of the cake at all", [STORY]),
        (STORY, "", [STORY]),
        ("", STORY, []),
        ("我们明天早上去海边看日出", "我们明天晚上去海边看日出", ["早"]),
    ],
)
def test_what_is_marked(text, other, expected):
    assert marked(text, other) == expected


def test_a_word_is_marked_if_any_other_text_lacks_it():
    assert marked(STORY, STORY.replace("dawn", "dusk"), STORY.replace("awake", "there")) == ["dawn", "awake"]


def test_long_texts_are_aligned_in_windows_and_stay_in_step(monkeypatch):
    dice = random.Random(0)
    words = [f"w{dice.randrange(500)}" for _ in range(40_000)]
    inserted = " ".join(["new"] * 900)
    edited = " ".join([*words[:7000], inserted, *words[7000:30_000], "changed", *words[30_001:]])
    sizes = []
    opcodes = module.Indel.opcodes

    def watched(ours, theirs):
        sizes.append(len(ours) * len(theirs))
        return opcodes(ours, theirs)

    monkeypatch.setattr(module.Indel, "opcodes", watched)
    assert marked(edited, " ".join(words)) == [inserted, "changed"]
    assert marked("a b " * 20_000, "a c " * 20_000) == [("a b " * 20_000)[2:-1]]
    assert len(sizes) <= 14
    assert max(sizes) == module.WINDOW_PHRASES**2
