"""The process that reads documents, so that a library's crash or endless loop stays out of the window.

It takes requests on standard input, one at a time. On standard output it reports its progress
several times a second, and then a `Document` or a refusal.
"""

import faulthandler
import os
import sys
import threading
import time
from typing import IO

import msgspec

from app.documents.document import Document, Request
from app.documents.formats import read_document
from engine.errors import RefusedError

FLAG = "--read-documents"
MAX_STEP_SECONDS = 120  # for one page, or for a file that has no pages
REPORT_SECONDS = 0.1

Report = float | Document | str  # the fraction read, the result, or why there is none


def send(pipe: IO[bytes], message: Request | Report) -> None:
    payload = msgspec.msgpack.encode(message)
    pipe.write(len(payload).to_bytes(8) + payload)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    """One message, still encoded. Empty once the other end has gone."""
    size = int.from_bytes(pipe.read(8))
    payload = pipe.read(size)
    return payload if len(payload) == size else b""


class _Reporter:
    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe
        self._lock = threading.Lock()
        self._fraction = 0.0

    def advance(self, fraction: float) -> None:
        self._fraction = float(fraction)
        # The parent enforces the limit. This one is for an orphan whose library never lets Python run.
        faulthandler.dump_traceback_later(MAX_STEP_SECONDS + 5, exit=True)

    def finish(self, result: Document | str) -> None:
        self._fraction = 0.0
        self._send(result)

    def keep_reporting(self) -> None:
        while True:
            time.sleep(REPORT_SECONDS)
            self._send(self._fraction)

    def _send(self, report: Report) -> None:
        try:
            with self._lock:
                send(self._pipe, report)
        except OSError:  # the parent has ended, even if it was killed
            os._exit(0)


def serve() -> int:
    reporter = _Reporter(os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints must stay out of the reports
    threading.Thread(target=reporter.keep_reporting, daemon=True).start()
    while payload := receive(sys.stdin.buffer):
        reporter.advance(0)
        try:
            reporter.finish(read_document(msgspec.msgpack.decode(payload, type=Request), reporter.advance))
        except RefusedError as error:
            reporter.finish(str(error))
    return 0
