"""The real window, on a library of 10,000 chats and 200,000 messages. Needs a display."""

import argparse
import random
import statistics
import subprocess
import sys
import threading
import time
from itertools import accumulate, pairwise
from unittest.mock import patch

import psutil
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from app.commands.window import warm_up
from app.control.workspace import Workspace
from app.folders import Folders
from app.store.message_tree import MessageTree
from app.store.records import ChatRecord, Message
from app.store.store import Store
from app.ui.window import Window
from benchmarks.clients import run_for
from benchmarks.subjects import subject
from engine.commands import Generate
from engine.events import Delta

# Prints once the window has been drawn and its event loop is free.
LAUNCHER = """
import os, sys
from app import cli
from app.ui.panel.branch_map import BranchMap
from PySide6.QtCore import QTimer
BranchMap.paintEvent = lambda *_: QTimer.singleShot(0, lambda: (print(flush=True), os._exit(0)))
cli.main(sys.argv[1:])
"""


class Writer:
    """Text whose words are as unevenly frequent as real ones."""

    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.words = ["".join(self.dice.choices("etaoinshrdlucm", k=2 + rank % 8)) for rank in range(30_000)]
        self.weights = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def line(self, count):
        return " ".join(self.dice.choices(self.words, cum_weights=self.weights, k=count))

    def code(self, lines):
        body = (f'    {self.line(1)} = call("{self.line(2)}", {n})  # {self.line(3)}' for n in range(lines))
        return "```python\ndef f():\n" + "\n".join(body) + "\n```\n\n"

    def items(self, count):
        return "".join(f"{n + 1}. **{self.line(2)}** {self.line(12)}\n" for n in range(count)) + "\n"

    def table(self, rows):
        return "| a | b | c |\n|---|---|---|\n" + "".join(
            f"| {self.line(2)} | {n} | {self.line(4)} |\n" for n in range(rows)
        )

    def reply(self):
        formula = f"\\(x_{{{self.dice.randrange(99)}}}^2\\)"
        details = self.items(4) + self.code(8) + self.table(3)
        return f"## {self.line(3)}\n\n{self.line(60)} {formula}\n\n{details}\n"


def fill(path, writer):
    store = Store(path)

    def add(title, messages):
        conversation = MessageTree(store, store.add(ChatRecord(title=title)))
        conversation.append(None, messages)
        return conversation

    with store.db.atomic():
        for _ in range(10_000):
            add(
                writer.line(4),
                [Message(role, writer.line(n)) for role, n in [("user", 15), ("assistant", 90)] * 10],
            )
        turns = [
            m
            for _ in range(1000)
            for m in (Message("user", writer.line(20)), Message("assistant", writer.reply()))
        ]
        long = add("Long", turns)
        tips = [long.chat.tip_id, long.append(long.on_view[1499].id, turns[-20:])[-1].id]
        long.view(tips[0])
    store.close()
    return long.chat.id, tips


def timed(window, action):
    """Milliseconds until the result is on screen."""
    run_for(0.5)
    began = time.perf_counter()
    action()
    for _ in range(3):
        QApplication.processEvents()
    window.repaint()
    return (time.perf_counter() - began) * 1000


def report(name, times):
    print(f"{name}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms", flush=True)


def launch(folder):
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", LAUNCHER, "--data-dir", folder], capture_output=True, check=True)
    return (time.perf_counter() - began) * 1000


def stream(workspace, name, text, rate, count=1):
    """Each reply gets the text from another thread in tokens of four characters, in place of a model's."""
    listeners = {}

    def intercept(command, listener=None):
        if isinstance(command, Generate):
            listeners[command.id] = listener

    workspace.chats.new()
    with patch.object(workspace.worker.client, "submit", intercept):
        workspace.asking.ask(None, [Message("user", "Go")], count)
    run_for(0.5)

    def feed():
        began = time.perf_counter()
        for index, start in enumerate(range(0, len(text), 4)):
            time.sleep(max(0, began + index / rate - time.perf_counter()))
            for id, listener in listeners.items():
                listener(Delta(id, "", text[start : start + 4]))

    ticks = []
    timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    feeder = threading.Thread(target=feed)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()
    feeder.start()
    while feeder.is_alive():
        run_for(0.2)
    timer.stop()
    for message_id in list(workspace.replies.streams):
        workspace.replies.abandon(message_id)
    gaps = [(after - before) * 1000 for before, after in pairwise(ticks)]
    fifth = len(gaps) // 5
    first = max(gaps[:fifth])
    last = max(gaps[-fifth:])
    print(
        f"Streaming {name}: longest stall {max(gaps):.0f} ms (first fifth {first:.0f}, last fifth {last:.0f})"
    )


def main(arguments, model, folder):
    writer = Writer(arguments.seed)
    folders = Folders.under(folder)
    long_id, tips = fill(folders.database, writer)
    workspace = Workspace(folders, {})
    workspace.chats.open(long_id)
    report("Launch on the long chat", [launch(folder) for _ in range(5)])
    window = Window(workspace)
    window.show()
    workspace.start(str(model))
    run_for(0.5)
    warm_up()
    run_for(3)
    chats = workspace.chats
    opening = []
    for _ in range(7):
        chats.new()
        opening.append(timed(window, lambda: chats.open(long_id)))
    report("Open 2,000 messages", opening)
    report("Switch branch", [timed(window, lambda tip=tip: chats.view(tip)) for tip in tips[::-1] * 4])
    typed = [
        query[:size]
        for query in (writer.line(2), writer.words[0], writer.words[20_005])
        for size in range(1, len(query) + 1)
    ]
    report(
        "Search, each keystroke", [timed(window, lambda q=q: window.sidebar.query.setText(q)) for q in typed]
    )
    window.sidebar.query.clear()
    shapes = {
        "mixed Markdown": "".join(writer.reply() for _ in range(50)),
        "one code block": writer.code(1200),
        "one list": writer.items(700),
        "one table": writer.table(1500),
        "one paragraph": writer.line(12_000),
    }
    for name, text in list(shapes.items())[: arguments.shapes]:
        stream(workspace, name, text[:50_000], arguments.rate)
    stream(workspace, "four replies side by side", shapes["mixed Markdown"][:12_500], arguments.rate, count=4)
    workspace.preferences.change(read_ahead=False)  # or the model would still be reading the last chat
    chats.announce_path()
    run_for(3)
    before = sum(psutil.Process().cpu_times()[:2])
    run_for(10)
    print(f"Idle: {(sum(psutil.Process().cpu_times()[:2]) - before) * 10:.1f}% of a core")
    window.close()
    workspace.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rate", type=int, default=200, help="tokens a second")
    parser.add_argument("--shapes", type=int, default=5, help="how many kinds of 50 kB reply to stream")
    application = QApplication([])
    with subject("starter") as (model, folder):
        main(parser.parse_args(), model, folder)
