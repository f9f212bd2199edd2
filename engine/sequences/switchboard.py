"""Moving the live sequence from one conversation to another at the least cost."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence, Set

from cache.cache import Cache
from cache.checkpoints import regeneration_point
from cache.spans import Entry, Identity, Mark
from cache.symbols import Symbols, image_edges, shared_length
from engine.chat import Chat
from engine.sequences.keeper import CheckpointKeeper
from engine.sequences.live import Live
from engine.sequences.restore import Restore

# Fewer tokens than this in a batch say little about how fast the model reads.
_TIMED_BATCH = 32


class Switchboard:
    def __init__(self, live: Live, cache: Cache, read_rate: float) -> None:
        self.live, self.cache = live, cache
        self.occupant: Entry | None = None  # the live conversation, as it was when switched to
        self.is_kept = False  # whether it is parked on leaving; one that was only looked at is not
        self.is_disk_cleared = False  # and no reply has begun since, so what is parked stays off the disk
        self.checkpoints = CheckpointKeeper(live, cache)
        self._fork: int | None = None  # where the next read takes a checkpoint, for its like to resume at
        self._earlier_rate = read_rate
        self._timed_tokens, self._timed_seconds = 0, 0.0
        self._recent_rates: deque[float] = deque(maxlen=3)

    @property
    def read_rate(self) -> float:
        return self._timed_tokens / self._timed_seconds if self._timed_tokens else self._earlier_rate

    @property
    def recent_rate(self) -> float:
        """The best of the last few batches. Small ones can be far slower than `read_rate` says."""
        return max(self._recent_rates, default=0)

    def target(self, chat: Chat, symbols: Symbols, marks: Sequence[Mark]) -> Entry:
        return Entry.of(self._identity(chat), chat.title, symbols, marks, temporary=chat.temporary)

    def reusable(self, chat: Chat, symbols: Symbols) -> int:
        identity = self._identity(chat)
        own = self.live.resume_point(symbols)[0] if identity == self.live.identity else 0
        match_prefix = self._plan_restore(identity, symbols).match_prefix
        return match_prefix.usable_tokens if match_prefix.beats(own) else own

    def switch(self, target: Entry, symbols: Symbols, keep: bool = True) -> int:
        """Make live as much of `symbols` as needs no reading. Returns how far they were known at all."""
        live = self.live
        if keep:
            self.cache.touch(target)
        restore = self._plan_restore(target.identity, symbols)
        is_leaving = self.occupant is not None and not target.continues(self.occupant)
        parked = is_leaving and self.park()
        live.steer(target.identity)
        known = max(shared_length(live.symbols, symbols), restore.match_prefix.matched_tokens)
        shared_with_others = known if is_leaving else restore.match_prefix.matched_tokens
        position, checkpoint = live.resume_point(symbols)  # only now: parking can use up a window's past
        if parked:
            live.drop_checkpoints(live.checkpoints)  # the cache has them, and counts them
        self.occupant = target if target.marks and not target.pinned else None
        self.is_kept = keep
        while restore.match_prefix.beats(position):
            if restore.into(live, target):
                break
            position, checkpoint, restore = 0, None, self._plan_restore(target.identity, symbols)
        else:
            live.rewind(position, checkpoint)
        self._plan_fork(target, shared_with_others)
        return known

    def read(
        self,
        target: Entry,
        symbols: Symbols,
        logits: bool,
        draft_stops: Iterable[int] = (),
        ahead: bool = False,
    ) -> Iterator[None]:
        """Read the rest of `symbols`, a batch a step, and stop for the checkpoints that are worth it."""
        live = self.live
        is_on_cpu = not live.context.placement.gpu_layers
        is_awaited = logits and not ahead
        # A batch takes seconds on the CPU, so work that nobody waits for takes smaller steps there.
        batch_tokens = live.context.batch_tokens // (2 if is_on_cpu and not is_awaited else 1)
        is_browsing = is_on_cpu and ahead and not logits
        fork = self._fork
        stops = self.checkpoints.to_take(target, len(live), [*draft_stops, *filter(None, [fork])])
        for stop in sorted({*stops, *image_edges(symbols), len(symbols)}):
            while (start := len(live)) < stop:
                yield
                end = min(start + batch_tokens, stop)
                if symbols[start] < 0:
                    live.read_image(symbols[start:stop])
                elif is_browsing:  # the window needs a core more, and the pace says nothing of a reply's
                    with live.context.leaving_a_core():
                        live.read(symbols[start:end].tolist())
                else:
                    self._read_batch(symbols[start:end].tolist(), logits and end == len(symbols))
                if ahead:
                    live.mark_as_ahead(start)
            if stop in stops:
                self.checkpoints.take(target, is_fork=stop == fork, may_evict=self._may_evict_for(target))

    def secure_regeneration(self, target: Entry, symbols: Symbols) -> None:
        """Take the checkpoint before a reply, if reading the draft ahead passed that place without one.

        This reads the last few tokens of the prompt again, so it waits until the first token is out.
        """
        position = regeneration_point(target)
        if position in self.checkpoints.to_take(target, position):
            self.switch(target, symbols[:position])
            for _ in self.read(target, symbols, logits=False):
                pass
        self.checkpoints.drop_drafts(target)

    def entry(self) -> Entry | None:
        """The live conversation up to its last message. A draft beyond that is no part of it."""
        if (last := self.occupant) is None or not len(symbols := self.live.symbols[: last.marks[-1].end]):
            return None
        temporary = last.temporary or self.is_disk_cleared
        return Entry.of(last.identity, last.title, symbols, last.marks, temporary=temporary)

    def expect_park(self) -> None:
        """Have its RAM made ready. Twice that must be spare, since the park will count it as taken."""
        spans = self.cache.uncopied(self.occupant) if self.occupant else []
        sizes = [self.live.span_bytes(len(span.symbols)) for span in spans]
        spare = self.cache.room_bytes(self.live.checkpoint_bytes) - self.live.checkpoint_bytes
        self.live.context.pages.reserve(sizes if 2 * sum(sizes) <= spare else ())

    def park(self) -> bool:
        if not self.is_kept or (entry := self.entry()) is None:
            return False
        if entry.tokens == len(self.live) and entry.path[-1].checkpoint not in self.cache.ram:
            self.live.take_checkpoint()
        skip = self.cache.park(entry, self.live)
        self.live.context.pages.reserve(())
        return skip is None

    def vacate_without_loss(self) -> bool:
        """Whether the live conversation can be left with nothing evicted and nothing lost."""
        if not self.is_kept or (entry := self.entry()) is None or self.cache.parks_freely(entry, self.live):
            return True
        self.is_kept = not self.cache.save_last_turn(entry, self.live)
        return not self.is_kept

    def forget(self, ids: Set[str]) -> None:
        """Take the live sequence back to before these messages, if it holds any of them."""
        entry = self.entry()
        if entry is None or entry.ids.isdisjoint(ids):
            return
        rest = entry.before(ids)
        self.live.rewind(*self.live.resume_point(self.live.symbols[: rest.tokens]))
        self.occupant = rest if len(self.live) else None

    def reset(self) -> None:
        self.live.rewind(0)
        self.occupant = None

    def thin(self) -> None:
        """After the budget has changed."""
        if entry := self.entry():
            self.checkpoints.thin(entry, may_evict=False)

    def _plan_fork(self, target: Entry, matched: int) -> None:
        """A sliding window can resume past the fork for as long as it stays live, so it steps back to it."""
        self._fork = self.checkpoints.fork_to_take(target, matched)
        if self._fork and self._fork < len(self.live) and self.live.can_rewind(self._fork):
            self.live.rewind(self._fork)

    def _may_evict_for(self, target: Entry) -> bool:
        """A chat that is only looked at evicts nothing, and neither does a draft."""
        return self.is_kept and self.occupant is target and len(self.live) <= target.marks[-1].end

    def _read_batch(self, tokens: list[int], logits: bool) -> None:
        began = time.perf_counter()
        self.live.read(tokens, logits)
        seconds = time.perf_counter() - began
        self._recent_rates.append(len(tokens) / seconds)
        if len(tokens) >= _TIMED_BATCH:
            self._timed_tokens += len(tokens)
            self._timed_seconds += seconds

    def _identity(self, chat: Chat) -> Identity:
        return Identity(self.live.identity.model, self.live.steering.prepare(chat.steering))

    def _plan_restore(self, identity: Identity, symbols: Symbols) -> Restore:
        return Restore(
            self.cache, self.cache.match_prefix(identity, symbols, self.live.memory.needs_checkpoints)
        )
