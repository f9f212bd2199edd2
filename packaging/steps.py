"""Running a slow command with signs of life."""

import re
import subprocess
import sys
import time
from pathlib import Path


class StepError(Exception):
    """Holds the end of the command's output."""


def step(title: str, command: list[str], log: Path) -> None:
    """Shows the time that it has taken, and how far a compilation is."""
    began = time.monotonic()
    live = sys.stderr.isatty()
    print(title, end="" if live else "\n", file=sys.stderr, flush=True)
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT)
        while not _finishes_within(process, 1 if live else 20):
            compiled = re.findall(r"\[(\d+/\d+)\]", log.read_text("utf-8", "replace"))
            progress = f"{time.monotonic() - began:.0f} s" + (f", {compiled[-1]} files" if compiled else "")
            print(
                f"\r{title}: {progress}" if live else f"  {progress}\n", end="", file=sys.stderr, flush=True
            )
    if live:
        print(file=sys.stderr)
    if process.returncode:
        raise StepError("\n".join(log.read_text("utf-8", "replace").strip().splitlines()[-12:]))


def _finishes_within(process: "subprocess.Popen[bytes]", seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True
