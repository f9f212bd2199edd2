"""One tier of the cache: a ledger, and a shelf kept in step with it."""

import threading
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import replace
from typing import Protocol

from cache.eviction import Limits, Plan, is_protected, make_room
from cache.latest import LatestEntries
from cache.ledger import Ledger
from cache.register import Queue
from cache.rows import DamagedIndexError, Node, Row
from cache.spans import Entry, Span, State, shared_spans
from cache.table import Layer, Table


class Shelf(Protocol):
    """A tier's states, and the table that lists them."""

    @property
    def table(self) -> Table: ...

    def get(self, key: str) -> State | None: ...

    def put(self, key: str, state: State) -> None: ...

    def delete(self, key: str) -> None: ...

    def record(self) -> None:
        """The states are now as the table says."""

    def clear(self) -> None: ...


class RamShelf:
    def __init__(self) -> None:
        self.table = Layer()
        self._states: dict[str, State] = {}

    def get(self, key: str) -> State | None:
        return self._states.get(key)

    def put(self, key: str, state: State) -> None:
        self._states[key] = state

    def delete(self, key: str) -> None:
        self._states.pop(key, None)

    def record(self) -> None:
        """The table is record enough for what ends with the process."""

    def clear(self) -> None:
        self._states.clear()


class Tier:
    """Every change is made on a trial ledger first. A plan is good until the tier next changes."""

    def __init__(self, shelf: Shelf) -> None:
        self.shelf = shelf
        self.ledger = Ledger(shelf.table)  # only for asking
        self.latest = LatestEntries(self.ledger.register)
        self.lock = threading.Lock()  # other threads hold it while they ask
        self.changes = 0

    def __contains__(self, key: str) -> bool:
        return self.ledger.tree.size_of(key) is not None

    def trial(self) -> Ledger:
        return Ledger(self.shelf.table)

    def plan(self, entry: Entry, sizes: Mapping[str, int], limits: Limits) -> Plan:
        """A plan that does not fit must not be carried out."""
        ledger = self.trial()
        ledger.add(entry, sizes)
        if ledger.used_bytes > limits.bytes and (least := _least_if_too_much(ledger, entry, limits)):
            return least
        return make_room(ledger, limits, entry)

    def admit(self, entry: Entry, plan: Plan, state_of: Callable[[str, Span], State | None]) -> None:
        """Carry out a plan. Room is freed before anything is copied in."""
        missing = self._become(plan.ledger)
        for span in entry.path:
            for key in missing & {span.body, span.checkpoint}:
                if (state := state_of(key, span)) is None:
                    self.discard(key)
                    return
                self.shelf.put(key, state)
        self.shelf.record()

    def plan_shrink(self, limits: Limits) -> Plan:
        """Meet new limits, even at the cost of pins."""
        plan = make_room(self.trial(), limits)
        for pin in plan.ledger.register.queue(Queue.PINS):
            if plan.ledger.used_bytes > limits.bytes:
                plan.evict(pin)
        return plan

    def free(self, plan: Plan) -> None:
        """Carry out a plan that adds nothing."""
        self._shrink_to(plan.ledger)

    def touch(self, entry: Entry) -> None:
        """The order of use is written to disk along with the next change."""
        ledger = self.trial()
        for entry_row in ledger.continued_by(entry):
            if not entry_row.pinned:
                ledger.touch(entry_row, entry_row.title or entry.title)
        self._become(ledger)

    def drop_checkpoints(self, entry: Entry, spans: Iterable[Span]) -> None:
        ledger = self.trial()
        for span in spans:
            ledger.drop_checkpoint(span)
        for entry_row in ledger.continued_by(entry):
            ledger.measure_again(entry_row)
        self._shrink_to(ledger)

    def forget(self, ids: Set[str]) -> None:
        """Delete the state that only these messages held, and keep what leads up to them."""
        ledger = self.trial()
        for id in ids:
            for entry_row in ledger.register.with_message(id):
                rest = ledger.entry(entry_row).before(ids)
                if rest.path and ledger.tree.node(rest.path[-1].name).refcount == 1:
                    ledger.add(rest, {})
                ledger.remove(entry_row)
        self._shrink_to(ledger)

    def revise_pin(
        self, id: str, title: str, revision: str, new_path: Callable[[], tuple[Span, ...]]
    ) -> bool:
        """Of a pin's other revisions, keep only what begins the new path. False if there were none."""
        ledger = self.trial()
        was_edited = False
        for entry_row in [entry_row for entry_row in ledger.register.with_message(id) if entry_row.pinned]:
            if entry_row.revision == revision:
                ledger.touch(entry_row, title)
                continue
            was_edited = True
            old = ledger.entry(entry_row)
            if shared := shared_spans(old.path, new_path()):
                ledger.add(replace(old, title=title, path=old.path[:shared]), {})
            else:
                ledger.remove(entry_row)
        self._shrink_to(ledger)
        return was_edited

    def discard(self, key: str) -> None:
        """Give up a state that turned out to be unusable, and each entry that is broken without it."""
        ledger = self.trial()
        if (node := ledger.tree.find(key.partition(".")[0])) is None:
            return
        if key == node.span.checkpoint:
            ledger.drop_checkpoint(node.span)
        else:
            for entry_row in list(ledger.entries_through(node.span)):
                ledger.remove(entry_row)
        if ledger.tree.size_of(key) is not None:
            raise DamagedIndexError
        self._shrink_to(ledger)

    def clear(self) -> None:
        with self.lock:
            self.shelf.table.clear()
        self.changes += 1
        self.latest.clear()
        self.shelf.clear()

    def _shrink_to(self, ledger: Ledger) -> None:
        if not ledger.rows.changes.records:
            return
        if ledger.register.totals.conversations or ledger.register.totals.pins:
            self._become(ledger)
            self.shelf.record()
        else:
            self.clear()

    def _become(self, ledger: Ledger) -> set[str]:
        """Delete the states that the ledger no longer lists. Returns the keys of those that are new."""
        changes = ledger.finish()
        before: set[str] = set()
        after: set[str] = set()
        for name, row in changes.records.items():
            old = self.shelf.table.get(name)
            before.update(_keys_of(old))
            after.update(_keys_of(row))
            self.latest.note(old, row)
        with self.lock:
            self.shelf.table.apply(changes)
        self.changes += bool(changes.records)
        for key in before - after:
            self.shelf.delete(key)
        return after - before


def _keys_of(row: Row | None) -> tuple[str, ...]:
    if not isinstance(row, Node):
        return ()
    return (row.span.body,) if row.checkpoint_bytes is None else (row.span.body, row.span.checkpoint)


def _least_if_too_much(ledger: Ledger, newcomer: Entry, limits: Limits) -> Plan | None:
    """What evicting everything would leave, if even that is too much. Only what stays is looked at."""
    pins = [pin for pin in ledger.register.queue(Queue.PINS) if is_protected(pin, limits)]
    if ledger.bytes_of(newcomer.path) + sum(pin.bytes for pin in pins) <= limits.bytes:
        return None
    least = Ledger(Layer())
    for entry in (*map(ledger.entry, pins), newcomer):
        keys = (key for span in entry.path for key in (span.body, span.checkpoint))
        least.add(entry, {key: size for key in keys if (size := ledger.tree.size_of(key)) is not None})
    plan = make_room(least, limits, newcomer)
    return plan if least.used_bytes > limits.bytes else None
