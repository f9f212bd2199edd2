"""The cache as the engine uses it: a RAM tier, a disk tier behind it, and a journal."""

from collections.abc import Callable, Iterator, Set
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import psutil

from cache import checkpoints
from cache.admission import plan_admission, ram_limits, unwanted
from cache.disk import DiskShelf
from cache.eviction import Limits, Plan, make_room
from cache.files import preamble_bytes
from cache.journal import Journal
from cache.ledger import Ledger
from cache.report import CacheReport, Held, Place, Skip
from cache.route import Route, find_route
from cache.settings import MIB, CacheSettings
from cache.spans import Holding, Identity, Source, Span, State
from cache.symbols import Symbols
from cache.tier import RamShelf, Tier

SPANS_PER_STEP = 4


class Cache:
    """Not thread-safe: the thread that owns the model owns the cache."""

    def __init__(
        self,
        settings: CacheSettings,
        folder: Path,
        free_ram: Callable[[], int] = lambda: psutil.virtual_memory().available,
    ) -> None:
        self.settings = settings
        self.journal = Journal()
        self._free_ram = free_ram
        self._model: str | None = None
        self._disk_problem = ""
        self._files = DiskShelf(folder)
        self.ram = Tier(RamShelf(), Ledger())
        self.disk = Tier(self._files, self._files.scan())
        if settings.disk_mib:  # a run with the tier off leaves alone what other runs stored
            self._shrink_disk()

    # Asking

    def route(self, identity: Identity, symbols: Symbols, by_checkpoint: bool) -> Route:
        return find_route([tier.ledger for tier in self._tiers()], identity, symbols, by_checkpoint)

    def fetch(self, key: str) -> State | None:
        """None if the state is gone or damaged."""
        return next((tier.shelf.get(key) for tier in self._tiers() if key in tier), None)

    def room_bytes(self, taken_bytes: int) -> int:
        """What the budget and the floor allow the live sequence's checkpoints, which now take so much."""
        unused = self.settings.ram_mib * MIB - self.ram.ledger.used_bytes
        return min(unused, self._free_ram() + taken_bytes - self.settings.min_free_mib * MIB)

    def parks_freely(self, holding: Holding, source: Source) -> bool:
        """Whether a park would be neither skipped nor the cause of an eviction."""
        plan = unwanted(holding, self.settings) or self._plan_ram(holding, self._sizes(holding, source))
        return isinstance(plan, Plan) and not plan.evicted

    def uncopied(self, holding: Holding) -> list[Span]:
        """The spans that a save and a park would both have to cut."""
        if unwanted(holding, self.settings):
            return []
        tiers = self._tiers()
        return [span for span in holding.path if not any(span.body in tier for tier in tiers)]

    def identities_holding(self, id: str) -> set[Identity]:
        holdings = (holding for tier in self._tiers() for holding in tier.ledger.holdings.values())
        return {holding.identity for holding in holdings if id in holding.ids}

    def pin_refusal(
        self, pin: Holding, span_bytes: Callable[[int], int], checkpoint_bytes: int
    ) -> Skip | None:
        """Whether a pin would be refused, before the work of reading it."""
        sizes = {span.body: span_bytes(len(span.symbols)) for span in pin.path}
        plan = self._plan_ram(pin, sizes | {pin.path[-1].checkpoint: checkpoint_bytes})
        return plan if isinstance(plan, Skip) else None

    def report(self) -> CacheReport:
        self._heed_disk_failures()
        held = {
            holding.key: Held(
                holding.id,
                holding.ids,
                holding.title,
                holding.tokens,
                tier.bytes_of(holding),
                holding.pinned,
                Place.RAM if tier is self.ram else Place.DISK,
                holding.identity.model == self._model and tier in self._tiers(),
            )
            for tier in (self.disk, self.ram)
            for holding in tier.ledger.holdings.values()
        }
        return CacheReport(
            self.settings,
            deepcopy(self.journal.counts),
            self.ram.ledger.used_bytes,
            self.disk.ledger.used_bytes,
            len(self.ram.ledger.conversations),
            tuple(held.values()),
            self.journal.notes,
            self._disk_problem,
        )

    # Storing

    def touch(self, holding: Holding) -> None:
        """The conversation is being taken up again, so it is the last to be evicted."""
        for tier in self._tiers():
            for earlier in [other for other in tier.ledger.conversations if holding.continues(other)]:
                tier.ledger.touch(earlier)

    def park(self, holding: Holding, source: Source) -> Skip | None:
        if skip := unwanted(holding, self.settings):
            self.journal.skipped(holding, skip, on_disk=False)
            return skip
        skip = self._store_in_ram(holding, source)
        on_disk = self._store_on_disk(holding, source, last=checkpoints.LAST_TURN if skip else 0)
        if skip:
            self.journal.skipped(holding, skip, on_disk)
        else:
            self.journal.parked(holding)
        return skip

    def save(self, holding: Holding, source: Source) -> Iterator[None]:
        """Write the live conversation's new part to disk, in steps that may be abandoned."""
        if unwanted(holding, self.settings) or self._plan_disk(holding, source, last=0) is None:
            return
        stored = sum(span.body in self.disk for span in holding.path)
        for count in range(stored + SPANS_PER_STEP, len(holding.path), SPANS_PER_STEP):
            self._store_on_disk(replace(holding, path=holding.path[:count]), source)
            yield
        self._store_on_disk(holding, source)

    def save_last_turn(self, holding: Holding, source: Source) -> bool:
        """Complete a saved conversation that is about to be dropped. False if the disk does not have it."""
        is_saved = self.disk in self._tiers() and holding.path[-1].body in self.disk
        return is_saved and self._store_on_disk(holding, source, last=checkpoints.LAST_TURN)

    def write_back(self) -> None:
        """Make what is parked outlast the process. The latest conversation keeps its last three turns."""
        conversations = self.ram.ledger.conversations
        for holding in conversations:
            is_latest = holding is conversations[-1]
            self._write_back(holding, checkpoints.LAST_THREE_TURNS if is_latest else checkpoints.LAST_TURN)

    def pin(self, pin: Holding, source: Source) -> Skip | None:
        """A pin that RAM has no room for waits on disk."""
        skip = self._store_in_ram(pin, source)
        self._store_on_disk(pin, source, last=1)
        if not skip:
            self.journal.pinned(pin)
        return skip

    def recall(self, pin: Holding) -> bool:
        """Hold a pin without the model, from the disk if there is room now. False if it must be read."""

        def holds(tier: Tier) -> bool:
            held = tier.ledger.holdings.get(pin.key)
            return held is not None and held.path[-1].name == pin.path[-1].name

        if not holds(self.ram) and self.settings.disk_mib and holds(self.disk):
            stored = self.disk.ledger.sizes
            parts = [(span.body, span) for span in pin.path] + [(pin.path[-1].checkpoint, pin.path[-1])]
            sizes = {key: stored[key] - preamble_bytes(span) for key, span in parts if key in stored}
            if isinstance(plan := self._plan_ram(pin, sizes), Plan):
                self._before_freeing_ram(plan)
                self.ram.admit(pin, plan, lambda key, _: self._files.get(key))
                return holds(self.ram)
        return any(holds(tier) for tier in self._tiers())

    # Letting go

    def configure(self, settings: CacheSettings) -> None:
        earlier, self.settings = self.settings, settings
        self._free_in_ram(self.ram.plan_shrink(ram_limits(settings)))
        if settings.disk_mib != earlier.disk_mib:
            self._shrink_disk()

    def make_room(self, holding: Holding, size_bytes: int) -> None:
        """Free this much of the budget for the live conversation's checkpoints, if its park could."""
        limit_bytes = self.settings.ram_mib * MIB - size_bytes
        if self.ram.ledger.used_bytes <= limit_bytes or unwanted(holding, self.settings):
            return
        own = next((other for other in self.ram.ledger.conversations if holding.continues(other)), None)
        plan = make_room(self.ram.ledger.copy(), Limits(limit_bytes), own)
        if plan.ledger.used_bytes <= limit_bytes:
            self._free_in_ram(plan)

    def thin(self, holding: Holding, positions: Set[int]) -> None:
        """Drop from RAM the checkpoints that it has at these positions of the conversation."""
        spans = [span for span in holding.path if span.end in positions and span.checkpoint in self.ram]
        self.ram.drop_checkpoints(spans)
        self.journal.counts.thinned_checkpoints += len(spans)

    def use_model(self, model: str) -> None:
        """RAM serves the model that was loaded last. The disk keeps what the others had."""
        if model != self._model:
            self._model = model
            self._files.wait()
            self.journal.unloaded(self.ram.ledger.conversations)
            self.ram.clear()

    def forget(self, ids: Set[str]) -> None:
        self.ram.forget(ids)
        self.disk.forget(ids)
        self.journal.forget(ids)

    def discard(self, key: str) -> None:
        self.ram.discard(key)
        self.disk.discard(key)

    def hold_writes(self, held: bool) -> None:
        """While someone waits for a first token, the writer should not compete for the CPU."""
        self._files.hold(held)

    def flush(self) -> None:
        self._files.wait()

    def close(self) -> None:
        self._files.close()

    def _tiers(self) -> list[Tier]:
        return [self.ram, self.disk] if self.settings.disk_mib else [self.ram]

    def _disk_limits(self) -> Limits:
        possible = self.disk.ledger.used_bytes + self._files.spare_bytes()
        return Limits(max(0, min(self.settings.disk_mib * MIB, possible)), model=self._model)

    def _shrink_disk(self) -> None:
        plan = self.disk.plan_shrink(self._disk_limits())
        self.disk.free(plan)
        self.journal.freed_disk(plan)

    def _on_offer(self, holding: Holding, source: Source | None) -> Iterator[tuple[str, Span, int]]:
        """Each state's key, span and size: from the live sequence, or without one from RAM alone."""
        parked = self.ram.ledger.sizes
        for span in holding.path:
            yield span.body, span, source.span_bytes(len(span.symbols)) if source else parked[span.body]
            if source and span.end in source.checkpoints:
                yield span.checkpoint, span, len(source.checkpoints[span.end])
            elif span.checkpoint in parked:
                yield span.checkpoint, span, parked[span.checkpoint]

    def _sizes(self, holding: Holding, source: Source) -> dict[str, int]:
        return {key: size for key, _, size in self._on_offer(holding, source)}

    def _plan_ram(self, holding: Holding, sizes: dict[str, int]) -> Plan | Skip:
        return plan_admission(self.ram, holding, sizes, self.settings, self._free_ram())

    def _store_in_ram(self, holding: Holding, source: Source) -> Skip | None:
        plan = self._plan_ram(holding, self._sizes(holding, source))
        if isinstance(plan, Skip):
            return plan
        self._before_freeing_ram(plan)
        self.ram.admit(holding, plan, lambda key, span: _take(source, key, span))
        return None

    def _free_in_ram(self, plan: Plan) -> None:
        self._before_freeing_ram(plan)
        self.ram.free(plan)

    def _before_freeing_ram(self, plan: Plan) -> None:
        if plan.evicted or plan.thinned:
            self._files.wait()  # the writer may still hold what is about to be counted as freed
        for holding in plan.evicted:
            self._write_back(holding, checkpoints.LAST_TURN)
        self.journal.freed_ram(plan)

    def _write_back(self, holding: Holding, last: int) -> None:
        """A conversation that the disk has evicted, or that was cleared from it, stays off it."""
        if holding.key not in self.disk.ledger.holdings:
            return
        parked = self.ram.ledger.checkpoints_on(holding.path)
        if parked.keys() - self.disk.ledger.checkpoints_on(holding.path).keys():
            self._store_on_disk(holding, None, last)

    def _plan_disk(self, holding: Holding, source: Source | None, last: int) -> Plan | None:
        if holding.temporary or not self.settings.disk_mib:
            return None
        self._heed_disk_failures()
        limits = self._disk_limits()
        plan = self.disk.plan(holding, self._file_sizes(holding, source, last), limits)
        if plan.ledger.used_bytes <= limits.bytes:
            return plan
        if limits.bytes < min(plan.ledger.used_bytes, self.settings.disk_mib * MIB):
            self._disk_problem = "The disk is nearly full, so the cache is not being saved to it."
        return None

    def _file_sizes(self, holding: Holding, source: Source | None, last: int) -> dict[str, int]:
        """Every span, and the checkpoints that are worth writing."""
        offered = list(self._on_offer(holding, source))
        held = {span.end: size for key, span, size in offered if key == span.checkpoint}
        written = self.disk.ledger.checkpoints_on(holding.path).keys()
        shared = self.ram.ledger.shared_ends(holding) if held else set()
        chosen = checkpoints.to_write(holding, held, written, shared, self.settings, last)
        return {
            key: size + preamble_bytes(span)
            for key, span, size in offered
            if key == span.body or span.end in chosen
        }

    def _store_on_disk(self, holding: Holding, source: Source | None, last: int = 0) -> bool:
        def state_of(key: str, span: Span) -> State | None:
            if key in self.ram or source is None:
                return self.ram.shelf.get(key)
            if key == span.body:
                self._files.wait()  # a copy that no budget covers: one at a time
            return _take(source, key, span)

        if (plan := self._plan_disk(holding, source, last)) is None:
            return False
        self._disk_problem = ""
        self.disk.admit(holding, plan, state_of)
        self.journal.freed_disk(plan)
        return True

    def _heed_disk_failures(self) -> None:
        for key, error in list(self._files.failures()):
            self._disk_problem = f"The cache could not be saved to disk: {error.strerror}."
            if key in self.disk or key in self.disk.ledger.holdings:
                self.disk.discard(key)


def _take(source: Source, key: str, span: Span) -> State:
    return source.cut(span.start, span.end) if key == span.body else source.checkpoints[span.end]
