"""The pins as the endpoint sees them: which are its own, and which are still being asked for."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app.api.schema import ApiError
from app.store.for_engine import is_from_endpoint
from app.store.records import PinRecord
from app.store.store import Store
from engine.commands import Command, Forget

MAX_PINS = 256  # of the endpoint's own. The engine bounds their bytes.


class EndpointPins:
    def __init__(self, store: Store, send: Callable[[Command], None], on_changed: Callable[[], None]) -> None:
        self._store = store
        self._send = send
        self._on_changed = on_changed
        self._all: dict[str, PinRecord] = {}
        self._unstored: dict[str, PinRecord] = {}  # made with `store: false`
        self._version = -1
        self._askers: Counter[str] = Counter()  # how many open requests want each new pin

    @property
    def all(self) -> dict[str, PinRecord]:
        """Read again whenever another connection, the window's, has changed the database."""
        (version,) = self._store.db.execute("pragma data_version").fetchone()
        if version != self._version:
            self._all = {pin.id: pin for pin in self._store.pins()} | self._unstored
            self._version = version
        return self._all

    @contextmanager
    def asking_for(self, pin: PinRecord) -> Iterator[None]:
        """The engine lets go of a pin that was never kept only when the last who wanted it has left."""
        own_ids = {id for id, each in self.all.items() if is_from_endpoint(each)}
        if len((own_ids | self._askers.keys()) - {pin.id}) >= MAX_PINS:
            advice = "Release one with DELETE /v1/pins/ID."
            raise ApiError(400, f"The endpoint has {MAX_PINS} pins already. {advice}", "pin_messages")
        self._askers[pin.id] += 1
        try:
            yield
        finally:
            self._askers[pin.id] -= 1
            if not self._askers[pin.id]:
                del self._askers[pin.id]
                if pin.id not in self.all:
                    self._send(Forget(frozenset({pin.id})))

    def keep(self, pin: PinRecord, is_stored: bool) -> None:
        if is_stored:
            self._store.add(pin)
        else:
            self._unstored[pin.id] = pin
        self._all[pin.id] = pin
        self._on_changed()

    def release(self, id: str) -> None:
        if (pin := self.all.get(id)) is None:
            raise ApiError(404, "There is no such pin.")
        if not is_from_endpoint(pin):
            raise ApiError(403, "This pin was made in the window, and can be released only there.")
        if self._unstored.pop(id, None) is None:
            self._store.delete([pin])
        del self._all[id]
        self._send(Forget(frozenset({id})))
        self._on_changed()

    def close(self) -> None:
        """Nobody could release the unstored pins once the endpoint is off."""
        if self._unstored:
            self._send(Forget(frozenset(self._unstored)))
