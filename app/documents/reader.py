"""Reading documents in a child process, which is watched and can be stopped at any moment."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, Thread

import msgspec
import psutil

from app.documents.child import FLAG, MAX_STEP_SECONDS, Report, receive, send
from app.documents.document import Document, Progress, Request
from engine.errors import CancelledError, RefusedError

MAX_MEMORY_BYTES = 3 * 2**30

_POLL_SECONDS = 0.05


def child_command() -> list[str]:
    if getattr(sys, "frozen", False):
        return [sys.executable, FLAG]
    return [sys.executable, "-P", "-m", "app", FLAG]


class Reader:
    """One child reads file after file, and is replaced if one ends it. Only `stop` is for other threads."""

    def __init__(self, stop: Event | None = None) -> None:
        self._stop = stop or Event()
        self._child: _Child | None = None

    def read(self, request: Request, progress: Progress = lambda fraction: None) -> Document:
        try:
            self._child = self._child or _Child()
            self._child.ask(request)
            result = self._wait(self._child, request.name, progress)
        except BaseException:
            self.close()
            raise
        if isinstance(result, str):
            raise RefusedError(result)
        return result

    def close(self) -> None:
        if self._child:
            self._child.end()
            self._child = None

    def _wait(self, child: "_Child", name: str, progress: Progress) -> Document | str:
        fraction = 0.0
        deadline = time.monotonic() + MAX_STEP_SECONDS
        while not self._stop.is_set():
            with suppress(Empty):
                report = child.reports.get(timeout=_POLL_SECONDS)
                if report is None:
                    raise RefusedError(f"{name} could not be read: its reader crashed. It may be damaged.")
                if not isinstance(report, float):
                    return report
                if report != fraction:
                    fraction = report
                    deadline = time.monotonic() + MAX_STEP_SECONDS
                    progress(fraction)
            if time.monotonic() > deadline:
                raise RefusedError(f"Reading {name} made no progress for {MAX_STEP_SECONDS} seconds.")
            if child.memory_bytes() > MAX_MEMORY_BYTES:
                limit = MAX_MEMORY_BYTES // 2**20
                raise RefusedError(f"Reading {name} takes too much memory; the limit is {limit:,} MiB.")
        raise CancelledError


class _Child:
    def __init__(self) -> None:
        search_path = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
        self._process = psutil.Popen(
            child_command(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a library's complaint could quote the document
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, search_path))},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._family: list[psutil.Process] = []
        self.reports: SimpleQueue[Report | None] = SimpleQueue()  # None once the child has gone
        self._listener = Thread(target=self._listen, name="document reader", daemon=True)
        self._listener.start()

    def ask(self, request: Request) -> None:
        with suppress(OSError):  # if the child has gone, the listener says so
            send(self._process.stdin, request)

    def memory_bytes(self) -> int:
        with suppress(psutil.Error):
            return sum(process.memory_info().rss for process in self._family)
        return 0

    def end(self) -> None:
        for process in (*self._family, self._process):
            with suppress(psutil.Error):
                process.kill()
        self._process.wait()
        self._listener.join()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                pipe.close()

    def _listen(self) -> None:
        try:
            while payload := receive(self._process.stdout):
                # In an environment on Windows, python.exe is a launcher that starts the real one.
                with suppress(psutil.Error):
                    self._family = self._family or [self._process, *self._process.children()]
                self.reports.put(msgspec.msgpack.decode(payload, type=Report))
        finally:
            self.reports.put(None)
