"""Cutting, ranking and choosing passages, without a window."""

import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.attachments import attachments_of, with_files
from app.documents.document import Request
from app.documents.formats import read_document
from app.passages import tools
from app.passages.cutting import PASSAGE_TOKENS, spans_of
from app.passages.index import PassageIndex
from app.passages.library import Library
from app.passages.questions import prepared
from app.passages.sizes import fitted, fitted_to_server, is_searched, rough_tokens
from app.store.records import Attachment, Message
from engine.errors import RefusedError
from engine.events import ModelInfo
from tests.app.documents.files import PICTURE, pdf, text_at
from tests.app.passages.books import FACT, QUESTION, book_text, filler, searched

PLAIN = ModelInfo("plain", "CPU", context_tokens=4096)
WITH_TOOLS = ModelInfo("with tools", "CPU", context_tokens=4096, has_tools=True)


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.sampled_from(["word ", "x" * 900, "\n", "\n\n", "山田。", "語" * 300, "😀", "12. "]), max_size=40
    ),
    st.lists(st.integers(-5, 4000), max_size=4),
)
def test_passages_hold_all_the_text_and_know_their_lines(pieces, page_starts):
    text = "".join(pieces)
    spans = list(spans_of(Attachment("a", text, page_starts=tuple(sorted(page_starts)))))
    assert "".join("".join(span.text for span in spans).split()) == "".join(text.split())
    for span in spans:
        assert span.line == text[: span.start].count("\n") + 1
        assert not any(span.start < start < span.end for start in page_starts)
        assert rough_tokens(span.text) <= 4 * PASSAGE_TOKENS


def test_a_passage_names_its_page_in_a_pdf_with_pages_that_have_no_text():
    content = pdf([PICTURE, text_at(50, 700, "Cover"), PICTURE, PICTURE, text_at(50, 700, FACT), PICTURE])
    index = PassageIndex(attachments_of("a.pdf", read_document(Request("a.pdf", content=content))))
    assert [(each.text, each.place) for each in index.search(QUESTION, 999)] == [(FACT, "page 5")]
    assert index.search("cover", 999)[0].place == "page 2"


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("灯塔的看守人名叫泽布伦，他每天黄昏点灯。", "谁是灯塔看守人？"),
        ("灯台守の名前はゼブロンといいます。", "ゼブロンは誰ですか"),
        ("ｾﾞﾌﾞﾛﾝが住んでいます。", "ゼブロン"),
        ("家里有一只猫。", "猫"),
        ("등대지기는 제불론입니다.", "등대지기의 이름"),
        ("Смотритель маяка живёт один.", "где СМОТРИТЕЛЬ?"),
        (unicodedata.normalize("NFD", "Le gardien boit un café."), "cafe"),
        ("The keepers were polishing the eﬃcient lens.", "polished efficient"),
        ("def computeTaxRate(order_total):", "tax rate"),
        ("def compute(order_total):", "order total"),
    ],
)
def test_the_best_passage_is_found_in_any_script(fact, question):
    others = [*filler(200), *["今天的天气很好，我们去公园散步。", "今日は天気がいいですね。"] * 200]
    text = "\n".join([*others[:150], fact, *others[150:]])
    assert fact in PassageIndex([searched(text=text)]).search(question, 1)[0].text


@pytest.mark.parametrize(
    "syntax", ['"', "AND", "a OR", "NEAR(", "name:", "*", "^", "\0", "\ud800", "-", "“”", "😀"]
)
def test_a_question_is_never_query_syntax(syntax):
    index = PassageIndex([searched()])
    assert index.search(syntax, 1) == ()
    assert FACT in index.search(f"{syntax} lighthouse {syntax}", 1)[0].text


def test_a_question_can_name_a_file():
    files = [searched(f"shop/{name}.py", "\n".join(filler(5))) for name in ("cart", "tax", "user")]
    assert PassageIndex(files).search("What is in tax.py?", 1)[0].name == "shop/tax.py"


def test_a_question_gets_a_quarter_of_the_context(library):
    question = prepared(library, [], Message("user", "barley and gravel", attachments=(searched(),)), PLAIN)
    assert 700 < sum(rough_tokens(each.text) for each in question.passages) <= 1024


def test_a_short_question_leans_on_the_last_and_one_without_a_match_gets_the_beginning(library):
    first = Message("user", QUESTION, attachments=(searched(),))
    assert FACT in prepared(library, [first], Message("user", "And why?"), PLAIN).passages[0].text
    assert (
        prepared(library, [first], Message("user", "Sum up everything briefly"), PLAIN).passages[0].start == 0
    )


def test_only_the_latest_version_of_a_file_is_searched(library):
    old = Message("user", "", attachments=(searched(directory="/books"),))
    new = searched(text=book_text().replace("Zebulon", "Ishmael"), directory="/books")
    found = prepared(library, [old], Message("user", QUESTION, attachments=(new,)), PLAIN).passages
    assert ["Ishmael" in each.text for each in found] == [True]


def test_a_new_version_of_a_searched_file_is_searched():
    (file,) = with_files([searched(directory="/books")], [Attachment("book.txt", "New", directory="/books")])
    assert (file.text, file.access) == ("New", "passages")


def test_the_largest_file_or_folder_is_searched_and_the_rest_stay_whole():
    folder = [Attachment(f"shop/{number}.py", "x" * 400) for number in range(50)]
    files = [Attachment("note", "y" * 2000), *folder, Attachment("picture", image=b"png")]
    assert [is_searched(file) for file in fitted(files, 4096)] == [False, *[True] * 50, False]
    assert fitted(files[:1], 4096) == (files[0],)


def test_a_remote_model_gets_a_file_whole_unless_it_is_huge():
    remote = ModelInfo("remote", "host", is_remote=True)
    sizes = (400_000, 600_000)
    assert [fitted_to_server([Attachment("a", "x" * size)], remote)[0].access for size in sizes] == [
        "whole",
        "passages",
    ]


def test_tools_are_listed_only_where_that_makes_nothing_cold(library):
    asked = Message("user", QUESTION, attachments=(searched(),))
    first = prepared(library, [], asked, WITH_TOOLS)
    assert not first.passages
    assert [tool.deferred for tool in tools.definitions([first])] == [False, False]
    for history in (
        [Message("user", "Hi"), Message("assistant", "Ho")],
        [Message("system", "A", pinned=True)],
    ):
        later = prepared(library, history, asked, WITH_TOOLS)
        assert later.passages
        assert [tool.deferred for tool in tools.definitions([*history, later])] == [True, True]
    assert prepared(library, [first], Message("user", QUESTION), PLAIN).passages
    assert tools.definitions([prepared(library, [], asked, PLAIN)]) == ()


def test_the_tools_search_and_read(library):
    path = [Message("user", "", attachments=(searched(access="tools"),))]
    text, passages = tools.run(library, 4096, path, tools.SEARCH, '{"query": "lighthouse"}')
    assert FACT in text
    assert f'at="{passages[0].place}"' in text
    _, passages = tools.run(library, 4096, path, tools.READ, '{"file": "book.txt", "at": "301"}')
    assert passages[0].text.startswith(FACT)
    assert passages[0].place.startswith("lines 301–")


@pytest.mark.parametrize(
    ("name", "arguments", "why"),
    [
        (tools.SEARCH, {}, "missing required field"),
        (tools.READ, {"file": "other.txt"}, "no document named other.txt"),
        (tools.READ, {"file": "book.txt", "at": 602}, "has lines 1 to 601"),
        ("erase", {}, "no tool named erase"),
    ],
)
def test_a_wrong_call_is_told_why(library, name, arguments, why):
    with pytest.raises(RefusedError, match=why):
        tools.run(
            library, 4096, [Message("user", "", attachments=(searched(),))], name, json.dumps(arguments)
        )


def test_searches_end_before_they_fill_the_context(library):
    path = [Message("user", "", attachments=(searched(),))]
    with pytest.raises(RefusedError, match="no room"):
        for _ in range(9):
            path.append(
                Message("tool", tools.run(library, 4096, path, tools.SEARCH, '{"query": "barley"}')[0])
            )
    assert 1500 < sum(rough_tokens(message.content) for message in path) <= 2048
