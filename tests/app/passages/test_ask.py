"""`branchline ask --attach`."""

import json
from functools import partial

import pytest

from app.cli import main
from engine.client import EngineClient
from engine.prompt.template import CHATML
from tests.app.passages.books import FACT, QUESTION, filler
from tests.dictation import Dictation
from tests.engine.calling import as_written, source_of


@pytest.fixture
def ask(tiny, tmp_path, monkeypatch, capsys):
    """Gives the exit code, the output, the errors and the requests. The model writes `replies`."""

    def run(*paths, template=CHATML, replies=("Zebulon",)):
        model = str(tiny())
        settings = {"models": {model: {"options": {"context": 8192, "template": template}}}}
        (tmp_path / "settings.json").write_text(json.dumps(settings))
        requests = []

        def choose(request):
            requests.append(request)
            return replies[len(requests) - 1]

        monkeypatch.setattr(
            "app.commands.terminal.EngineClient", partial(EngineClient, observer=Dictation(choose))
        )
        monkeypatch.setattr("app.commands.terminal.on_termination", lambda end: None)
        attached = [word for path in paths for word in ("--attach", str(path))]
        code = main(["ask", "--model", model, "--data-dir", str(tmp_path), *attached, QUESTION])
        return code, *capsys.readouterr(), requests

    return run


def test_a_short_file_is_read_whole_and_a_long_one_searched(ask, book, tmp_path):
    (tmp_path / "note.txt").write_text("A note.")
    code, out, errors, (request,) = ask(tmp_path / "note.txt", book)
    assert (code, out) == (0, "Zebulon\n")
    assert errors.startswith("branchline: source: book.txt, lines 29")
    text = request.chat.messages[-1].text
    assert '<file name="note.txt">\nA note.' in text
    assert FACT in text
    assert len(text) < 2000


def test_a_model_with_tools_searches_for_itself(ask, book, upstream):
    template = source_of(upstream, "Qwen3.5-4B")
    call = as_written(template, ("search_documents", {"query": "lighthouse"}))
    replies = (f"Hm.\n</think>\n\n{call}", "Ah.\n</think>\n\nZebulon")
    code, out, errors, (first, second) = ask(book, template=template, replies=replies)
    assert (code, out) == (0, "Zebulon\n")
    assert "source: book.txt" in errors
    assert FACT not in first.chat.messages[-1].text
    assert FACT in second.chat.messages[-1].parts[0].text


def test_a_folder_gives_no_secret_and_says_so(ask, tmp_path):
    shop = tmp_path / "shop"
    shop.mkdir()
    for number in range(40):
        (shop / f"{number}.txt").write_text("\n".join(filler(10, number)))
    (shop / "staff.txt").write_text(FACT)
    (shop / ".env").write_text("LIGHTHOUSE_KEEPER=hunter2")
    code, _, errors, (request,) = ask(shop)
    assert code == 0
    assert "left out: shop/.env" in errors
    assert "source: shop/staff.txt, line 1\n" in errors
    assert "hunter2" not in request.chat.messages[-1].text


def test_a_file_that_is_missing_is_refused_before_the_model_loads(ask, tmp_path):
    code, out, errors, requests = ask(tmp_path / "gone.txt")
    assert (code, out, requests) == (1, "", [])
    assert "gone.txt" in errors
