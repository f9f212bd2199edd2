"""Collecting cyclic garbage on the window's thread, and on no other.

Python collects on whichever thread happens to allocate. If that frees an object that a signal is connected
to, Qt disconnects it there, holding a mutex while it waits for the GIL. The window's thread may meanwhile
hold the GIL and wait for that mutex, and then both wait for ever.
"""

import gc
import sys

from PySide6.QtCore import QObject, QTimer

_INTERVAL_MILLISECONDS = 250
# As in Python itself, the oldest generation is scanned only when the heap has grown by a quarter.
_FULL_GROWTH = 1.25


class GarbageCollector(QObject):
    def __init__(self) -> None:
        super().__init__()
        self._blocks = sys.getallocatedblocks()  # after the last full collection
        self._timer = QTimer(self, interval=_INTERVAL_MILLISECONDS)
        self._timer.timeout.connect(self._collect)
        self._timer.start()
        gc.disable()

    def close(self) -> None:
        """Call this once the other threads have ended."""
        self._timer.stop()
        gc.enable()

    def _collect(self) -> None:
        young, middle, old = (
            count > threshold for count, threshold in zip(gc.get_count(), gc.get_threshold(), strict=True)
        )
        if not young:
            return
        if old and sys.getallocatedblocks() > self._blocks * _FULL_GROWTH:
            gc.collect()
            self._blocks = sys.getallocatedblocks()
        else:
            gc.collect(1 if middle else 0)
