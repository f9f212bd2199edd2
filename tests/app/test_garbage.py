"""What belongs to the window is freed on the window's thread."""

import gc
import threading
import weakref

from engine.commands import Count
from tests.models import prose
from tests.rig import chat


def test_cycles_are_collected_while_the_engine_works_but_never_by_it(app):
    threads = set()

    def note(phase, info):
        threads.add(threading.current_thread())

    app.limit_replies(200)
    gc.callbacks.append(note)
    try:
        for seed in range(3):
            app.send(prose(300, seed))
        kept = [[] for _ in range(5000)]
        app.until(lambda: threads and kept)
    finally:
        gc.callbacks.remove(note)
    assert threads == {threading.main_thread()}


def test_a_listener_is_freed_on_the_windows_thread_once_its_request_has_ended(app):
    class Listener:
        def __call__(self, event):
            pass

    threads = []
    for index in range(20):
        listener = Listener()
        weakref.finalize(listener, lambda: threads.append(threading.current_thread()))
        app.workspace.worker.submit(Count(str(index), chat("Rules")), listener)
        del listener
    app.until(lambda: len(threads) == 20)
    assert set(threads) == {threading.main_thread()}
