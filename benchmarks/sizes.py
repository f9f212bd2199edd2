"""The smaller jobs, each at a usual size and at ten times that."""

import subprocess
import sys
import time
from contextlib import closing
from functools import partial

from docx import Document

from app.documents.document import request_for
from app.documents.reader import Reader
from app.exchange.exporting import export_to
from app.store.backups import back_up
from app.store.message_tree import MessageTree
from app.store.records import ChatRecord, Message
from app.store.scrub import scrub
from app.store.store import Store
from benchmarks.subjects import subject
from benchmarks.window import Writer
from engine.chat import Placement
from engine.native.weights import Weights
from engine.prompt.prompter import Prompter
from tests.app.documents.files import pdf, text_at
from tests.rig import chat, extend, turn


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def attach(path):
    """As the window does it, with the start of the process that reads."""
    with closing(Reader()) as reader:
        reader.read(request_for(path))


def jobs(model, folder, scale):
    """Each with its name, which gives its size at scale 1."""
    writer = Writer(scale)
    lines = [f"{writer.line(12)} é" for _ in range(6000 * scale)]
    text = "\n".join(lines)[: 500_000 * scale]
    document = Document()
    (folder / "legacy.txt").write_text(text, "cp1252")
    for start in range(0, len(lines), 10):
        document.add_paragraph(" ".join(lines[start : start + 10]))
    document.save(folder / "a.docx")
    yield "Attach 500 kB in a legacy code page", partial(attach, folder / "legacy.txt")
    yield "Attach a docx of 600 paragraphs", partial(attach, folder / "a.docx")
    page = "".join(text_at(50, 750 - 15 * row, writer.line(12)) for row in range(45))
    (folder / "a.pdf").write_bytes(pdf([page] * 90 * scale))
    yield "Attach a PDF of 90 pages", partial(attach, folder / "a.pdf")
    with closing(Weights(model, Placement(0, 0), extent="vocabulary")) as weights:
        prompter = Prompter(weights.vocab, weights.template, 8192)
        attached = extend(chat(), turn("user", text))
        yield "Count the tokens of 500 kB", partial(prompter.build, attached)
        yield "Count again after a key", partial(prompter.build, extend(attached, turn("user", "W")))
    ask = [sys.executable, "-m", "app", "ask", f"--model={model}", f"--data-dir={folder}", "--max-tokens=1"]
    yield "ask, 300 characters", partial(subprocess.check_output, [*ask, text[: 300 * scale]])
    database = folder / str(scale) / "branchline.db"
    with closing(Store(database)) as store:
        for count in [20] * 1000 * scale + [200 * scale]:
            conversation = MessageTree(store, store.add(ChatRecord(title="A chat")))
            replies = (writer.line(60) if count == 20 else writer.reply() for _ in range(count))
            conversation.append(None, (Message("assistant", reply) for reply in replies))
        yield "Export 200 replies as HTML", partial(export_to, folder / "a.html", [conversation])
        yield "Back up 20,000 messages", partial(back_up, store.db.conn, database)
        conversation.remove(conversation.on_view[-1])
        yield "Scrub 20,000 messages after a deletion", partial(scrub, store.db.conn, may_block=True)


if __name__ == "__main__":
    with subject("starter") as (model, folder):
        # The first round only warms up.
        _, usual, large = ({name: timed(job) for name, job in jobs(model, folder, n)} for n in (2, 1, 10))
    for name, seconds in usual.items():
        print(f"{name}: {seconds:.3f} s; ten times that {large[name]:.3f} s ({large[name] / seconds:.1f}x)")
