"""The window's side of the child process. Nothing here waits for the child."""

import atexit
import logging
import sys
from collections import OrderedDict
from functools import cache
from pathlib import Path

import msgspec
from PySide6.QtCore import QObject, QProcess, Qt, Signal
from PySide6.QtGui import QImage

import app
from app.ui.markdown.worker.images import image_of
from app.ui.markdown.worker.jobs import FROZEN_FLAG, LENGTH, Answer, Coloring, Formula, Job, Picture, framed

log = logging.getLogger(__name__)

MAX_MEMO_BYTES = 24 * 2**20

_BYTES_PER_ENTRY = 500
_BYTES_PER_CHARACTER = 40  # of code: the text itself, and its spans as objects
_DECODER = msgspec.msgpack.Decoder(Answer)

Result = QImage | Coloring | None


class Worker(QObject):
    """The child starts with the first job, and again after a job that ended it."""

    answered = Signal(object)  # the job, whose result can now be asked for

    def __init__(self) -> None:
        super().__init__()
        self._memo: OrderedDict[Job, Result] = OrderedDict()  # the least recently used first
        self.memo_bytes = 0
        self._waiting: dict[Job, None] = {}  # in order; the child is working on the first
        self._process = QProcess(self)
        self._process.setStandardErrorFile(QProcess.nullDevice())
        self._process.setWorkingDirectory(str(Path(app.__file__).parent.parent))
        self._process.readyReadStandardOutput.connect(self._read)
        self._process.finished.connect(self._on_finished)
        self._process.errorOccurred.connect(self._on_error, Qt.ConnectionType.QueuedConnection)

    def knows(self, job: Job) -> bool:
        return job in self._memo

    def result(self, job: Job) -> Result:
        """Call this only for a job that `knows` has confirmed."""
        self._memo.move_to_end(job)
        return self._memo[job]

    def ask(self, job: Job) -> None:
        is_idle = not self._waiting
        self._waiting[job] = None
        if is_idle:
            self._send_next()

    def close(self) -> None:
        """Ends the child in the middle of whatever it does."""
        self._waiting.clear()
        self._process.kill()
        self._process.waitForFinished()

    def _send_next(self) -> None:
        if self._process.state() == QProcess.ProcessState.NotRunning:
            is_frozen = getattr(sys, "frozen", False)
            self._process.start(
                sys.executable, [FROZEN_FLAG] if is_frozen else ["-m", f"{__package__}.child"]
            )
        if self._process.isOpen():
            self._process.write(framed(next(iter(self._waiting))))

    def _read(self) -> None:
        available = self._process.bytesAvailable()
        if available < LENGTH.size:
            return
        (length,) = LENGTH.unpack(self._process.peek(LENGTH.size).data())
        if available >= LENGTH.size + length:
            self._process.skip(LENGTH.size)
            self._finish(_DECODER.decode(self._process.read(length).data()))

    def _on_finished(self) -> None:
        if self._waiting:
            log.warning("A formula or some code is left plain: its process took too long, or failed.")
            self._finish(None)

    def _on_error(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:
            self._on_finished()

    def _finish(self, answer: Answer) -> None:
        if not self._waiting:
            return
        job = next(iter(self._waiting))
        del self._waiting[job]
        if isinstance(answer, Picture):
            assert isinstance(job, Formula)
            self._remember(job, image_of(answer, job.scale))
        else:
            self._remember(job, answer)
        if self._waiting:
            self._send_next()
        self.answered.emit(job)

    def _remember(self, job: Job, result: Result) -> None:
        self._memo[job] = result
        self.memo_bytes += _size(job, result)
        while self.memo_bytes > MAX_MEMO_BYTES and len(self._memo) > 1:
            self.memo_bytes -= _size(*self._memo.popitem(last=False))


def _size(job: Job, result: Result) -> int:
    if isinstance(job, Formula):
        pixels = result.sizeInBytes() if isinstance(result, QImage) else 0
        return _BYTES_PER_ENTRY + sys.getsizeof(job.latex) + pixels
    return _BYTES_PER_ENTRY + _BYTES_PER_CHARACTER * len(job.text)


@cache
def worker() -> Worker:
    made = Worker()
    atexit.register(made.close)
    return made
