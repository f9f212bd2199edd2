"""The pins as the endpoint sees them: which are its own, and which are still being asked for."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app.api.errors import ApiError
from app.store.for_engine import is_from_endpoint, pin_command
from app.store.records import PinRecord
from app.store.store import Store
from engine.client import EngineClient
from engine.commands import Forget

MAX_PINS = 256  # counts only the endpoint's own; the engine bounds their bytes


class EndpointPins:
    def __init__(self, store: Store, client: EngineClient, on_changed: Callable[[], None]) -> None:
        self._store = store
        self._client = client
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
        """Several requests may want one new pin. If none keeps it, the last to leave releases it."""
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
                    self._client.submit(Forget(frozenset({pin.id})))

    def keep(self, pin: PinRecord, temporary: bool) -> None:
        if pin.id in self.all:
            return
        if temporary:
            self._unstored[pin.id] = pin
        else:
            self._store.add(pin)
        self._all[pin.id] = pin
        self._on_changed()
        # Another request may have made and released the same pin meanwhile, so the engine is told again.
        self._client.submit(pin_command(pin, temporary=temporary))

    def release(self, id: str) -> None:
        pin = self.all.get(id)
        if pin is None:
            raise ApiError(404, "There is no such pin.")
        if not is_from_endpoint(pin):
            raise ApiError(403, "This pin was made in the window, and can be released only there.")
        if id in self._unstored:
            del self._unstored[id]
        else:
            self._store.delete([pin])
        del self._all[id]
        self._client.submit(Forget(frozenset({id})))
        self._on_changed()

    def close(self) -> None:
        """Release the unstored pins, since nobody could do so once the endpoint is off."""
        if self._unstored:
            self._client.submit(Forget(frozenset(self._unstored)))
