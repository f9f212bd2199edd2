"""Counting what a piece of code does, where a clock would depend on the machine."""

import gc
import sys
import tracemalloc


def calls_in(action):
    """The functions that it calls on this thread, built-in ones included."""
    count = 0

    def watch(frame, event, argument):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(watch)
    try:
        action()
    finally:
        sys.setprofile(None)
    return count


def bytes_kept_by(action):
    """What it allocates in Python and numpy that is still there afterwards."""
    tracemalloc.start()
    try:
        action()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
