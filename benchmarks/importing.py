"""Time and peak RAM of `branchline import` on a large ChatGPT export, and of exporting it again."""

import argparse
import json
import subprocess
import sys
import time
import zipfile
from itertools import count

import psutil

from benchmarks.subjects import subject
from benchmarks.window import Writer
from tests.app.exports import WHEN, gpt_node

# Each of ChatGPT's messages carries about this much besides its text.
METADATA = {"status": "finished_successfully", "end_turn": True, "weight": 1.0, "recipient": "all"}
DETAILS = {
    "citations": [],
    "content_references": [],
    "model_slug": "model",
    "request_id": "r" * 40,
    "parent_id": "p" * 36,
}


def write_export(path, megabytes):
    writer = Writer(0)
    replies = [writer.reply() for _ in range(3000)]
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w") as file,
    ):
        written = 0
        for index in count():
            mapping = {}
            ids = [f"{index:018}{turn:018}" for turn in range(21)]
            for turn in range(1, 21):
                role = "user" if turn % 2 else "assistant"
                text = writer.line(25) if role == "user" else writer.dice.choice(replies)
                mapping[ids[turn]] = gpt_node(
                    ids[turn - 1], role, text, id=ids[turn], metadata=DETAILS, **METADATA
                )
            chat = {
                "id": str(index),
                "title": writer.line(4),
                "create_time": WHEN + index,
                "mapping": mapping,
            }
            written += file.write((b"," if index else b"[") + json.dumps(chat).encode())
            if written > megabytes * 10**6:
                file.write(b"]")
                return


def run(name, *arguments):
    began = time.perf_counter()
    peak = 0
    process = psutil.Popen(
        [sys.executable, "-m", "app", *map(str, arguments)], stdout=subprocess.PIPE, text=True
    )
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.05)
    seconds = time.perf_counter() - began
    said = process.stdout.read().strip()
    print(f"{name}: {seconds:.1f} s, peak {peak / 10**6:.0f} MB. {said}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", nargs="+", type=int, default=[50, 500])
    for megabytes in parser.parse_args().megabytes:
        with subject("") as (_, folder):
            write_export(folder / "export.zip", megabytes)
            run(f"Import {megabytes} MB", "import", folder / "export.zip", "--data-dir", folder)
            run("Export as JSON", "export", folder / "all.json", "--data-dir", folder)
