"""One tier of the cache: a ledger, and a shelf kept in step with it."""

from collections.abc import Callable, Iterable, Mapping, Set
from typing import Protocol

from cache.eviction import Limits, Plan, make_room
from cache.ledger import Ledger
from cache.spans import Holding, Span, State


class Shelf(Protocol):
    def get(self, key: str) -> State | None: ...

    def put(self, key: str, span: Span, state: State) -> None: ...

    def record(self, holding: Holding) -> None: ...

    def delete(self, key: str) -> None: ...


class RamShelf:
    def __init__(self) -> None:
        self._states: dict[str, State] = {}

    def get(self, key: str) -> State | None:
        return self._states.get(key)

    def put(self, key: str, span: Span, state: State) -> None:
        self._states[key] = state

    def record(self, holding: Holding) -> None:
        """The ledger is record enough for what ends with the process."""

    def delete(self, key: str) -> None:
        self._states.pop(key, None)


class Tier:
    def __init__(self, shelf: Shelf, ledger: Ledger) -> None:
        self.shelf = shelf
        self.ledger = ledger
        self._path_bytes: dict[str, int] = {}

    def __contains__(self, key: str) -> bool:
        return key in self.ledger.sizes

    def bytes_of(self, holding: Holding) -> int:
        if holding.key not in self._path_bytes:
            self._path_bytes[holding.key] = self.ledger.bytes_of(holding.path)
        return self._path_bytes[holding.key]

    def plan(self, holding: Holding, sizes: Mapping[str, int], limits: Limits) -> Plan:
        ledger = self.ledger.copy()
        ledger.add(holding, sizes)
        return make_room(ledger, limits, holding)

    def admit(self, holding: Holding, plan: Plan, state_of: Callable[[str, Span], State | None]) -> None:
        """Carry out a plan. Room is freed before anything is copied in."""
        missing = plan.ledger.sizes.keys() - self.ledger.sizes.keys()
        self._become(plan.ledger)
        for span in holding.path:
            for key in missing & {span.body, span.checkpoint}:
                if (state := state_of(key, span)) is None:
                    self.discard(key)
                    return
                self.shelf.put(key, span, state)
        self.shelf.record(holding)

    def plan_shrink(self, limits: Limits) -> Plan:
        """Meet new limits, even at the cost of pins."""
        plan = make_room(self.ledger.copy(), limits)
        for pin in plan.ledger.pins:
            if plan.ledger.used_bytes > limits.bytes:
                plan.evict(pin)
        return plan

    def free(self, plan: Plan) -> None:
        """Carry out a plan that adds nothing."""
        self._become(plan.ledger)

    def drop_checkpoints(self, spans: Iterable[Span]) -> None:
        for span in spans:
            self.ledger.drop(span.checkpoint)
            self.shelf.delete(span.checkpoint)
            self._path_bytes = {}

    def forget(self, ids: Set[str]) -> None:
        """Delete the state that only these messages held, and keep what leads up to them."""
        ledger = self.ledger.copy()
        for holding in self.ledger.holdings.values():
            if holding.ids.isdisjoint(ids):
                continue
            rest = holding.before(ids)
            if rest.path and ledger.holders[rest.path[-1].name] == 1:
                ledger.add(rest, {})
                self.shelf.record(rest)
            ledger.remove(holding)
        self._become(ledger)

    def discard(self, key: str) -> None:
        """Give up a state that turned out to be unusable, and each holding that is broken without it."""
        ledger = self.ledger.copy()
        for holding in self.ledger.holdings.values():
            if key == holding.key or any(span.body == key for span in holding.path):
                ledger.remove(holding)
        ledger.drop(key)
        self._become(ledger)

    def clear(self) -> None:
        self._become(Ledger())

    def _become(self, ledger: Ledger) -> None:
        earlier = self.ledger
        for key in (earlier.holdings.keys() - ledger.holdings) | (earlier.sizes.keys() - ledger.sizes):
            self.shelf.delete(key)
        self.ledger, self._path_bytes = ledger, {}
