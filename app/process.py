"""How the process ends: by a signal, or by a crash that the next start must tell of."""

import faulthandler
import logging
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

log = logging.getLogger(__name__)

INTERRUPTED = 130  # the exit code that shells give a command ended by Ctrl+C

_SIGNALS = "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"


def on_termination(end: Callable[[], object]) -> None:
    """Call `end` when asked to stop. A signal that is ignored, as under nohup, stays ignored."""
    for number in (getattr(signal, name) for name in _SIGNALS if hasattr(signal, name)):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: end())


@contextmanager
def watching_for_crashes(path: Path) -> Iterator[str]:
    """Yields the cause if the last run crashed in native code, and logs that run's stacks."""
    report = path.read_text("utf-8", "replace") if path.exists() else ""
    if report:
        log.error("The last run crashed.\n%s", report)
    try:
        with path.open("w") as file:
            faulthandler.enable(file)
            yield report.partition("\n")[0].rpartition(": ")[2].lower()
    finally:
        faulthandler.disable()
        path.unlink(missing_ok=True)
