"""Searching by meaning, with the real embedding model."""

import pytest

from app.passages.library import Library
from engine.errors import ModelError
from engine.sources.encoder import encoder_path, fetch_encoder
from tests.app.passages.books import filler, searched

FACT = "A physician examined the injured sailor and prescribed medicine. " * 8


@pytest.fixture(scope="module")
def folder(pytestconfig):
    folder = pytestconfig.rootpath / "build" / "downloads" / "passages"
    if not encoder_path(folder).exists():
        fetch_encoder(folder, lambda _: True)
    return folder


@pytest.fixture
def files():
    return [searched(text="\n\n".join(["\n".join(filler(60)), FACT, "\n".join(filler(60, 1)), "灯塔看守人"]))]


def test_words_serve_until_all_is_embedded_and_then_a_paraphrase_is_found(folder, files):
    library = Library(folder)
    library.embed(files, lambda fraction: fraction < 0.5)
    assert library.search(files, "doctor treated hurt seaman", 1) == ()
    assert "physician" in library.search(files, "physician", 1)[0].text
    library.embed(files, lambda _: True)
    assert "physician" in library.search(files, "doctor treated hurt seaman", 1)[0].text
    assert ["灯塔" in each.text for each in library.search(files, "灯塔", 999)] == [True]


def test_a_damaged_model_is_named_and_words_still_serve(tmp_path, files):
    encoder_path(tmp_path).write_bytes(b"GGUF and no more")
    library = Library(tmp_path)
    with pytest.raises(ModelError, match="is damaged"):
        library.embed(files, lambda _: True)
    assert "physician" in library.search(files, "physician", 1)[0].text
