"""The child process: it answers one job at a time, and ends when the window does."""

import faulthandler
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from os import devnull
from pathlib import Path

import msgspec

from app.ui.markdown.worker.jobs import LENGTH, Answer, Code, Job, framed

MAX_JOB_SECONDS = 5


def serve() -> int:
    decoder = msgspec.msgpack.Decoder(Job)
    with Path(devnull).open("w") as nowhere:
        while header := sys.stdin.buffer.read(LENGTH.size):
            job = decoder.decode(sys.stdin.buffer.read(*LENGTH.unpack(header)))
            answer = _answer(job, nowhere.fileno())
            sys.stdout.buffer.write(framed(answer))
            sys.stdout.buffer.flush()
    return 0


def _answer(job: Job, nowhere: int) -> Answer:
    """The imports are not part of the job's time, since a cold disk can make them slow."""
    if isinstance(job, Code):
        from app.ui.markdown.worker.coloring import color_code

        with _deadline(nowhere):
            return color_code(job)
    else:
        from app.ui.markdown.worker.drawing import draw_formula

        with _deadline(nowhere):
            return draw_formula(job)


@contextmanager
def _deadline(nowhere: int) -> Iterator[None]:
    """Ends the process, even inside a regular expression and even if the window is gone."""
    faulthandler.dump_traceback_later(MAX_JOB_SECONDS, file=nowhere, exit=True)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    sys.exit(serve())
