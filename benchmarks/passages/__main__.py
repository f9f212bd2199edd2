"""Recall and times of the passage search, by words alone and by meaning too."""

import argparse
import statistics
import time
from hashlib import sha256
from pathlib import Path

import numpy as np

from app.passages.library import Library
from app.passages.sizes import found_tokens
from app.store.records import Attachment
from benchmarks.passages.corpus import FOLDER, PAGE_CHARACTERS, books, label_of
from engine.sources.encoder import fetch_encoder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="ask the questions that are kept for tuning")
    parser.add_argument("--afresh", action="store_true", help="embed again, and time it; takes minutes")
    args = parser.parse_args()
    files = [Attachment(name, text, access="passages") for name, text in books().items()]
    questions = _questions("tuning.txt" if args.tuning else "questions.txt", files)
    library = Library(FOLDER)
    began = time.perf_counter()
    index = library.index_of(files)
    pages = sum(len(file.text) for file in files) / PAGE_CHARACTERS
    print(f"{pages:,.0f} pages, {len(index.texts()):,} passages: searchable in {_since(began):.1f} s")
    _ask("words", library, files, questions)
    _embed(library, files, args.afresh)
    _ask("words and meaning", library, files, questions)


def _questions(name, files):
    """Each with its kind, and the paragraph that answers it."""
    paragraphs = {label_of(line): line.strip() for file in files for line in file.text.split("\n")}
    lines = (Path(__file__).parent / name).read_text("utf-8").splitlines()
    rows = (line.split(" ", 2) for line in lines if not line.startswith("#"))
    return [(question, kind, paragraphs[label]) for label, kind, question in rows]


def _embed(library, files, is_afresh):
    """The vectors are kept between runs, under a digest of the passages."""
    if not library.has_encoder:
        fetch_encoder(FOLDER, lambda _: True)
    index = library.index_of(files)
    kept = FOLDER / f"{sha256(repr(index.texts()).encode()).hexdigest()[:16]}.npy"
    if kept.exists() and not is_afresh:
        index.vectors = np.load(kept)
        library.embed(files, lambda _: True)
        return
    began = time.perf_counter()
    library.embed(files, lambda _: True)
    print(f"embedded in {_since(began):.0f} s")
    np.save(kept, index.vectors)


def _ask(way, library, files, questions):
    """A question counts if one passage that it is given holds the whole of its paragraph."""
    for context_tokens in (8192, 16384):
        seconds = []
        hits = {"direct": 0, "paraphrased": 0}
        for question, kind, paragraph in questions:
            began = time.perf_counter()
            passages = library.search(files, question, found_tokens(context_tokens))
            seconds.append(_since(began))
            hits[kind] += any(paragraph in passage.text for passage in passages)
        print(
            f"{way}, context of {context_tokens:,}: {sum(hits.values())} of {len(questions)} {hits}; "
            f"a search takes {statistics.median(seconds) * 1000:.0f} ms, at most {max(seconds) * 1000:.0f}"
        )


def _since(began):
    return time.perf_counter() - began


main()
