"""Long texts in which one fact is hidden."""

import random

from app.store.records import Attachment

FACT = "The lighthouse keeper is called Zebulon."
QUESTION = "Who is the lighthouse keeper?"

_WORDS = "barley harbour meadow copper lantern orchard gravel willow saddle furnace".split()  # noqa: SIM905


def filler(lines, seed=0):
    dice = random.Random(seed)
    return [" ".join(dice.choices(_WORDS, k=9)) + "." for _ in range(lines)]


def book_text(lines=600):
    """The fact is on line 301."""
    others = filler(lines)
    return "\n".join([*others[:300], FACT, *others[300:]])


def searched(name="book.txt", text="", **fields):
    return Attachment(name, text or book_text(), **{"access": "passages"} | fields)
