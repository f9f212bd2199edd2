"""What passes between the application and the real engine, and a way to hold the engine in mid-reply."""

import threading
from collections import Counter
from datetime import datetime
from uuid import uuid4

from engine.chat import Chat
from engine.client import EngineClient
from engine.commands import Generate, Quit
from engine.events import Delta


class Traffic:
    """A listener runs on the engine's thread, so the engine stands still for as long as one waits."""

    def __init__(self, monkeypatch):
        self.log = []  # every command and event, in order
        self.listeners = {}  # by the id of each reply's request
        self.is_held = False
        self.on_delta = lambda: None
        self._deltas = Counter()  # by request
        self._should_hold = None
        self._released = threading.Event()
        self._client = None
        self._submit = EngineClient.submit
        start = EngineClient.__init__

        def watched_start(client, broadcast, *more, **options):
            self._client = client
            start(client, self._watched(broadcast), *more, **options)

        def watched_submit(client, command, listener=None):
            self.log.append(command)
            if isinstance(command, Generate):
                self.listeners[command.id] = listener
            if isinstance(command, Quit):
                self.release()
            self._submit(client, command, listener and self._watched(listener))

        monkeypatch.setattr(EngineClient, "__init__", watched_start)
        monkeypatch.setattr(EngineClient, "submit", watched_submit)

    @property
    def generates(self):
        return [item for item in self.log if isinstance(item, Generate)]

    def hold(self):
        """Hold the engine ahead of all that is submitted from now on."""
        self._released = threading.Event()
        request = Generate(uuid4().hex, Chat("", (), datetime.now()))
        request.stop.set()
        self._submit(self._client, request, lambda event: self._wait())

    def hold_when_writing(self, replies=1, deltas=1):
        """Let the engine go on until so many replies have each got so many more pieces of text."""
        earlier = self._released
        self._released = threading.Event()
        self._deltas = Counter()
        self._should_hold = lambda: sum(count >= deltas for count in self._deltas.values()) >= replies
        self.is_held = False
        earlier.set()

    def release(self):
        self._should_hold = None
        self.is_held = False
        self._released.set()

    def _watched(self, listener):
        def watched(event):
            self.log.append(event)
            listener(event)
            if isinstance(event, Delta):
                self._count(event)

        return watched

    def _count(self, delta):
        self.on_delta()
        self._deltas[delta.id] += 1
        should_hold = self._should_hold
        if should_hold and should_hold():
            self._wait()

    def _wait(self):
        released = self._released
        self.is_held = not released.is_set()
        released.wait()
