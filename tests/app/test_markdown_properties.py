"""Whatever a model writes, no word is dropped, and no turn of the event loop does much work."""

import re
from html import unescape

import pytest

from app.markdown.html import html_of
from app.markdown.mathml import mathml
from app.ui.markdown.document import StreamedDocument
from app.ui.markdown.parser import parse
from app.ui.markdown.typesetter import typesetter
from app.ui.theme import colors, reading_font
from tests.app.replies import FLOODS, OPENINGS, Writer, words_in
from tests.work import calls_in

MAX_CALLS_PER_STEP = 150_000
MAX_PARAGRAPH_CHARACTERS = 4100  # Qt lays a paragraph out whole, and its work is not among the calls


@pytest.fixture
def new_document(qapp, monkeypatch):
    """No formula is ever drawn for it, so it must have every word by itself."""
    monkeypatch.setattr("app.ui.markdown.worker.client.Worker.knows", lambda self, job: False)
    return lambda: StreamedDocument(None, parse, typesetter(reading_font(100).toString(), colors(), False, 1))


def write(document, text):
    document.follow(text)
    while not document.is_written:
        document.step()
    return document


def words_in_page(text):
    return words_in(unescape(re.sub(r"(?s)<math.*?<annotation[^>]*>|<[^>]*>", "", html_of(text))))


@pytest.mark.parametrize("seed", range(40))
def test_no_word_is_dropped_and_streaming_changes_nothing(new_document, seed):
    writer = Writer(seed)
    text = writer.reply()
    whole = write(new_document(), text)
    assert words_in(whole.toPlainText()) == words_in(text)
    assert words_in_page(text) == words_in(text)
    streamed = new_document()
    for cut in [*sorted(writer.dice.choices(range(len(text)), k=15)), None]:
        write(streamed, text[:cut])
    assert streamed.blocks == whole.blocks
    assert streamed.toPlainText() == whole.toPlainText()


@pytest.mark.parametrize("flood", FLOODS)
def test_each_step_is_small_however_long_the_text(new_document, flood):
    writer = Writer(flood)
    text = writer.dice.choice(OPENINGS) + writer.numbered(flood * (9000 // len(flood.replace("W", "w999w"))))
    text += writer.numbered("\n\nW")
    document = new_document()
    document.follow(text)
    while not document.is_written:
        assert calls_in(document.step) < MAX_CALLS_PER_STEP
    assert words_in(document.toPlainText().replace("\n", "")) == words_in(text)
    assert max(map(len, document.toPlainText().split("\n"))) <= MAX_PARAGRAPH_CHARACTERS


@pytest.mark.parametrize("seed", range(4))
def test_a_formula_that_is_drawn_has_every_word(seed):
    writer = Writer(seed)
    drawn = [
        (latex, page) for latex in (writer.formula() for _ in range(25)) if (page := mathml(latex, False))
    ]
    assert len(drawn) > 12
    for latex, page in drawn:
        shown = unescape(re.sub(r"(?s)<annotation.*|<[^>]*>", "", page))
        assert sorted(words_in(shown)) == sorted(words_in(latex))
