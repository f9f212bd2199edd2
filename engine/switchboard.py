"""Moving the live sequence from one conversation to another at the least cost."""

import time
from collections.abc import Iterator, Sequence, Set
from itertools import islice

from cache.cache import Cache
from cache.eviction import LAST_TURN, thinning_order
from cache.spans import Holding, Identity, Mark
from cache.symbols import Symbols, image_edges, shared_length
from engine.chat import Chat
from engine.live import Live
from engine.restore import Restore

# Fewer tokens than this in a batch say little about how fast the model reads.
_TIMED_BATCH = 32


class Switchboard:
    def __init__(self, live: Live, cache: Cache, read_rate: float) -> None:
        self.live, self.cache = live, cache
        self.occupant: Holding | None = None  # the live conversation, as it was when switched to
        self._earlier_rate = read_rate
        self._timed_tokens, self._timed_seconds = 0, 0.0

    @property
    def read_rate(self) -> float:
        return self._timed_tokens / self._timed_seconds if self._timed_tokens else self._earlier_rate

    def target(self, chat: Chat, symbols: Symbols, marks: Sequence[Mark]) -> Holding:
        return Holding.of(self._identity(chat), chat.title, symbols, marks, temporary=chat.temporary)

    def reusable(self, chat: Chat, symbols: Symbols) -> int:
        identity = self._identity(chat)
        own = self.live.resume_point(symbols)[0] if identity == self.live.identity else 0
        return max(own, self._plan_restore(identity, symbols).route.end)

    def switch(self, target: Holding, symbols: Symbols) -> int:
        """Make live as much of `symbols` as needs no reading. Returns how far they were known at all."""
        live = self.live
        self.cache.touch(target)
        restore = self._plan_restore(target.identity, symbols)
        parked = self.occupant is not None and not target.continues(self.occupant) and self.park()
        live.steer(target.identity)
        known = max(shared_length(live.symbols, symbols), restore.route.known)
        position, checkpoint = live.resume_point(symbols)  # only now: parking can use up a window's past
        if parked:
            live.checkpoints.clear()  # the cache has them, and counts them
        self.occupant = None if target.pinned else target
        while restore.route.end > position:
            if restore.into(live, target):
                return known
            position, checkpoint, restore = 0, None, self._plan_restore(target.identity, symbols)
        live.rewind(position, checkpoint)
        return known

    def read(self, target: Holding, symbols: Symbols, logits: bool) -> Iterator[None]:
        """Read the rest of `symbols`, a batch a step, with checkpoints where messages end."""
        live = self.live
        stops = self._checkpoint_positions(target)
        for stop in sorted(
            {*stops, *(edge for edge in image_edges(symbols) if edge > len(live)), len(symbols)}
        ):
            while len(live) < stop:
                yield
                if symbols[len(live)] < 0:
                    live.read_image(symbols[len(live) : stop])
                    continue
                batch = symbols[len(live) : min(len(live) + live.context.batch_tokens, stop)].tolist()
                began = time.perf_counter()
                live.read(batch, logits and len(live) + len(batch) == len(symbols))
                if len(batch) >= _TIMED_BATCH:
                    self._timed_tokens += len(batch)
                    self._timed_seconds += time.perf_counter() - began
            if stop in stops:
                live.take_checkpoint()
                self.thin()

    def holding(self) -> Holding | None:
        if (last := self.occupant) is None or not len(self.live):
            return None
        return Holding.of(last.identity, last.title, self.live.symbols, last.marks, temporary=last.temporary)

    def park(self) -> bool:
        if (holding := self.holding()) is None:
            return False
        if holding.path[-1].checkpoint not in self.cache.ram:
            self.live.take_checkpoint()
        return self.cache.park(holding, self.live) is None

    def forget(self, ids: Set[str]) -> None:
        """Take the live sequence back to before these messages, if it holds any of them."""
        holding = self.holding()
        if holding is None or holding.ids.isdisjoint(ids):
            return
        rest = holding.before(ids)
        self.live.rewind(*self.live.resume_point(self.live.symbols[: rest.tokens]))
        self.occupant = rest if len(self.live) else None

    def reset(self) -> None:
        self.live.rewind(0)
        self.occupant = None

    def thin(self) -> None:
        """Keep the live checkpoints within the budget, all but those of the last turn."""
        positions = sorted(self.live.checkpoints)
        for position in thinning_order(positions, positions[-LAST_TURN:]):
            if self.live.checkpoint_bytes <= self.cache.room_bytes(self.live.checkpoint_bytes):
                break
            self.live.drop_checkpoints([position])

    def _checkpoint_positions(self, target: Holding) -> set[int]:
        """The ends of messages still ahead, less those that would be thinned at once."""
        if not self.live.memory.needs_checkpoints:
            return set()
        ends = {mark.end for mark in target.marks if max(1, len(self.live)) <= mark.end <= target.tokens}
        ends -= {span.end for span in target.path if span.checkpoint in self.cache.ram}
        positions = sorted(ends)
        room_bytes = self.cache.room_bytes(self.live.checkpoint_bytes)
        room = room_bytes // self.live.memory.typical_checkpoint_bytes
        return ends - set(islice(thinning_order(positions, positions[-LAST_TURN:]), max(0, len(ends) - room)))

    def _identity(self, chat: Chat) -> Identity:
        return Identity(self.live.identity.model, self.live.steering.prepare(chat.steering))

    def _plan_restore(self, identity: Identity, symbols: Symbols) -> Restore:
        return Restore(self.cache, self.cache.route(identity, symbols, self.live.memory.needs_checkpoints))
