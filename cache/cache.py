"""The cache as the engine uses it: a RAM tier, a disk tier behind it, and a journal."""

from collections.abc import Callable, Iterator, Set
from dataclasses import replace
from pathlib import Path

import psutil

from cache import checkpoints
from cache.admission import plan_admission, ram_limits, unwanted
from cache.archive import Archive
from cache.branches import branches
from cache.eviction import Limits, Plan, make_room
from cache.files import HEADER_BYTES
from cache.inventory import Inventory
from cache.journal import Journal
from cache.offer import Offer
from cache.prefix_match import PrefixMatch, match_prefix
from cache.report import CacheReport, Skip
from cache.settings import MIB, CacheSettings
from cache.spans import Entry, Identity, Source, Span, State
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
        self._archive = Archive(folder, settings, self.journal)
        self._files = self._archive.files
        self.ram = Tier(RamShelf())
        self.disk = self._archive.tier
        self._inventory = Inventory(self.ram, self._archive)

    # Asking

    def match_prefix(self, identity: Identity, symbols: Symbols, by_checkpoint: bool) -> PrefixMatch:
        with self._archive.guarded():
            return match_prefix(
                [tier.ledger.tree for tier in self._tiers()], identity, symbols, by_checkpoint
            )
        return match_prefix([self.ram.ledger.tree], identity, symbols, by_checkpoint)

    def fetch(self, key: str) -> State | None:
        """None if the state is gone or damaged."""
        return next((tier.shelf.get(key) for tier in self._tiers() if key in tier), None)

    def room_bytes(self, taken_bytes: int) -> int:
        """What the budget and the floor allow the resident sequences' checkpoints, which now take so much."""
        unused = self.settings.ram_mib * MIB - self.ram.ledger.used_bytes
        return min(unused, self.spare_ram_bytes() + taken_bytes)

    def spare_ram_bytes(self) -> int:
        """What is free above the floor, whatever the budget."""
        return self._free_ram() - self.settings.min_free_mib * MIB

    def parks_freely(self, entry: Entry, source: Source) -> bool:
        """Whether a park would be neither skipped nor the cause of an eviction."""
        plan = unwanted(entry, self.settings) or self._plan_ram(entry, self._offer(entry, source).sizes())
        return isinstance(plan, Plan) and not plan.evicted

    def branches(self, identity: Identity, symbols: Symbols, min_shared: int) -> list[Symbols]:
        """The text of conversations that part from these symbols after at least so many."""
        trees = [tier.ledger.tree for tier in self._tiers()]
        with self._archive.guarded():
            return branches(trees, identity, symbols, min_shared)
        return []

    def identities_with_message(self, id: str) -> set[Identity]:
        identities: set[Identity] = set()
        with self._archive.guarded():
            for tier in self._tiers():
                identities.update(tier.ledger.register.identities_with_message(id))
        return identities

    def pin_refusal(self, pin: Entry, span_bytes: Callable[[int], int], checkpoint_bytes: int) -> Skip | None:
        """Whether a pin would be refused, before the work of reading it."""
        sizes = {span.body: span_bytes(len(span.symbols)) for span in pin.path}
        plan = self._plan_ram(pin, sizes | {pin.path[-1].checkpoint: checkpoint_bytes})
        return plan if isinstance(plan, Skip) else None

    def report(self) -> CacheReport:
        self._archive.heed_failures()
        held = self._inventory.listing()
        in_ram = self.ram.ledger.register.totals
        on_disk = self.disk.ledger.register.totals
        listed = sum(not each.pinned for each in held)
        return CacheReport(
            self.settings,
            replace(self.journal.counts, skipped_parks=self.journal.counts.skipped_parks.copy()),
            in_ram.used_bytes,
            on_disk.used_bytes,
            in_ram.conversations,
            held,
            self.journal.notes,
            self._archive.problem,
            unlisted=max(0, in_ram.conversations - listed, on_disk.conversations - listed),
            contents=self._inventory,
        )

    # Storing

    def touch(self, entry: Entry) -> None:
        """The conversation is being taken up again, so it is the last to be evicted."""
        with self._archive.guarded():
            for tier in self._tiers():
                tier.touch(entry)

    def park(self, entry: Entry, source: Source) -> Skip | None:
        if skip := unwanted(entry, self.settings):
            self.journal.skipped(entry, skip, on_disk=False)
            return skip
        skip = self._store_in_ram(entry, source)
        on_disk = self._archive.store(self._offer(entry, source), checkpoints.LAST_TURN if skip else 0)
        if skip:
            self.journal.skipped(entry, skip, on_disk)
        else:
            self.journal.parked(entry)
        return skip

    def save(self, entry: Entry, source: Source) -> Iterator[None]:
        """Write the live conversation's new part to disk, in steps that may be abandoned."""
        if unwanted(entry, self.settings) or self._archive.plan(self._offer(entry, source)) is None:
            return
        stored = sum(span.body in self.disk for span in entry.path)
        for count in range(stored + SPANS_PER_STEP, len(entry.path), SPANS_PER_STEP):
            self._archive.store(self._offer(replace(entry, path=entry.path[:count]), source))
            yield
        self._archive.store(self._offer(entry, source))

    def save_last_turn(self, entry: Entry, source: Source) -> bool:
        """Complete a saved conversation that is about to be dropped. False if the disk does not have it."""
        is_saved = self.disk in self._tiers() and entry.path[-1].body in self.disk
        return is_saved and self._archive.store(self._offer(entry, source), checkpoints.LAST_TURN)

    def write_back(self) -> None:
        """Make what is parked outlast the process. The latest conversation keeps its last three turns."""
        conversations = self.ram.ledger.conversations
        for entry in conversations:
            is_latest = entry is conversations[-1]
            last = checkpoints.LAST_THREE_TURNS if is_latest else checkpoints.LAST_TURN
            self._archive.write_back(self._offer(entry), last)

    def pin(self, pin: Entry, source: Source) -> Skip | None:
        """A pin that RAM has no room for waits on disk."""
        skip = self._store_in_ram(pin, source)
        self._archive.store(self._offer(pin, source), last=1)
        if not skip:
            self.journal.pinned(pin)
        return skip

    def recall(self, pin: Entry) -> bool:
        """Hold a pin without the model, from the disk if there is room now. False if it must be read."""

        def holds(tier: Tier) -> bool:
            held = tier.ledger.register.find(pin.key)
            return held is not None and (held.tip, held.revision) == (pin.path[-1].name, pin.revision)

        with self._archive.guarded():
            if not holds(self.ram) and self.settings.disk_mib and holds(self.disk):
                stored = self.disk.ledger.tree
                sizes = {span.body: stored.node(span.name).body_bytes - HEADER_BYTES for span in pin.path}
                if (checkpoint_bytes := stored.size_of(pin.path[-1].checkpoint)) is not None:
                    sizes[pin.path[-1].checkpoint] = checkpoint_bytes - HEADER_BYTES
                if isinstance(plan := self._plan_ram(pin, sizes), Plan):
                    self._before_freeing_ram(plan)
                    self.ram.admit(pin, plan, lambda key, _: self._files.get(key))
                    return holds(self.ram)
            return any(holds(tier) for tier in self._tiers())
        return False

    # Letting go

    def configure(self, settings: CacheSettings) -> None:
        earlier = self.settings
        self.settings = self._archive.settings = settings
        self._free_in_ram(self.ram.plan_shrink(ram_limits(settings)))
        if settings.disk_mib != earlier.disk_mib:
            self._archive.shrink()

    def make_room(self, entry: Entry, size_bytes: int) -> None:
        """Free this much of the budget for the live conversation's checkpoints, if its park could."""
        limit_bytes = self.settings.ram_mib * MIB - size_bytes
        if self.ram.ledger.used_bytes <= limit_bytes or unwanted(entry, self.settings):
            return
        own = next(iter(self.ram.ledger.continued_by(entry)), None)
        plan = make_room(self.ram.trial(), Limits(limit_bytes), own)
        if plan.ledger.used_bytes <= limit_bytes:
            self._free_in_ram(plan)

    def thin(self, entry: Entry, positions: Set[int]) -> None:
        """Drop from RAM the checkpoints that it has at these positions of the conversation."""
        spans = [span for span in entry.path if span.end in positions and span.checkpoint in self.ram]
        if spans:
            self.ram.drop_checkpoints(entry, spans)
        self.journal.counts.thinned_checkpoints += len(spans)

    def use_model(self, model: str) -> None:
        """RAM serves the model that was loaded last. The disk keeps what the others had."""
        if model != self._archive.model:
            if self.ram.ledger.used_bytes:
                self._files.wait()  # the writer may still hold what is about to be counted as freed
            self.journal.unloaded(self.ram.ledger.conversations)
            self.ram.clear()
            self._archive.model = model

    def forget(self, ids: Set[str]) -> None:
        with self._archive.guarded():
            self.ram.forget(ids)
            self.disk.forget(ids)
        self._files.scrub()
        self.journal.forget(ids)

    def revise_pin(
        self, id: str, title: str, revision: str, new_path: Callable[[], tuple[Span, ...]]
    ) -> bool:
        """Delete what every model has of this pin's earlier text. False if there was none.

        The spans that begin `new_path`, which is the new text under the model in use, stay.
        """
        was_edited = self.ram.revise_pin(id, title, revision, new_path)
        with self._archive.guarded():
            was_edited |= self.disk.revise_pin(id, title, revision, new_path)
        if was_edited:
            self._files.scrub()
            self.journal.forget({id})
        return was_edited

    def discard(self, key: str) -> None:
        with self._archive.guarded():
            self.ram.discard(key)
            self.disk.discard(key)

    def pause_writes(self, is_paused: bool) -> None:
        """While someone waits for a first token, the writer should not compete for the CPU."""
        self._files.pause(is_paused)

    def flush(self) -> None:
        self._files.wait()

    def close(self) -> None:
        self._files.close()

    def _tiers(self) -> list[Tier]:
        return [self.ram, self.disk] if self.settings.disk_mib else [self.ram]

    def _offer(self, entry: Entry, source: Source | None = None) -> Offer:
        return Offer(entry, source, self.ram)

    def _plan_ram(self, entry: Entry, sizes: dict[str, int]) -> Plan | Skip:
        return plan_admission(self.ram, entry, sizes, self.settings, self._free_ram())

    def _store_in_ram(self, entry: Entry, source: Source) -> Skip | None:
        offer = self._offer(entry, source)
        plan = self._plan_ram(entry, offer.sizes())
        if isinstance(plan, Skip):
            return plan
        self._before_freeing_ram(plan)
        self.ram.admit(entry, plan, offer.from_source)
        return None

    def _free_in_ram(self, plan: Plan) -> None:
        self._before_freeing_ram(plan)
        self.ram.free(plan)

    def _before_freeing_ram(self, plan: Plan) -> None:
        if plan.evicted or plan.thinned:
            self._files.wait()  # the writer may still hold what is about to be counted as freed
        for row in plan.evicted:
            self._archive.write_back(self._offer(self.ram.ledger.entry(row)), checkpoints.LAST_TURN)
        self.journal.freed_ram(plan)
