"""The checkpoint policy: which to take, which to keep, and which to write to disk.

A checkpoint is 3 MiB on one model and 800 on another, so each has a price: the tokens of reading that it
must save to be worth its copy and its room. Everything here is a question, and changes nothing. A
position is a count of tokens from the start of a conversation.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import islice, takewhile

import numpy as np

from cache.settings import MIB, CacheSettings
from cache.spans import SPAN_TOKENS, Entry

# Reading this few tokens again is not noticed. A checkpoint whose price is no higher is cheap.
NEAR_TOKENS = 16
# The last turn has a checkpoint before its reply, to regenerate it, and one after it, to go on.
LAST_TURN = 2
# The last three turns have one before each of their six messages, and one at the tip.
LAST_THREE_TURNS = 7

# A card reads about one token in the time that it takes to copy out a mebibyte. A budget smaller than
# this one makes room dearer than the copy.
_AMPLE_BUDGET = 8192 * MIB
# One conversation may take this share of the RAM budget, beyond its tip and what it shares.
_CONVERSATION_SHARE = 1 / 4
# A landmark is a checkpoint far from the tip. Few are ever used, so it must save many times its price.
_LANDMARK_FACTOR = 16
# Other conversations begin with the same system prompt and tools, so a checkpoint there is likelier to pay.
_OPENING_FACTOR = 4
# Each message pays this much toward the price of writing the next landmark, which bounds the disk's wear.
_WRITE_ALLOWANCE_TOKENS = 10
# Typing on changes how the last few characters tokenize, so a draft's checkpoint goes a little before them.
_UNSETTLED_TOKENS = 3
# However dear a checkpoint is, one copy costs less than reading for this long at every pause in typing.
_MAX_REREAD_SECONDS = 0.1


def price_tokens(size_bytes: int, budget_bytes: int) -> float:
    """Without a budget only the last turn is kept, and it costs only its copy."""
    scarcity = max(1, _AMPLE_BUDGET / budget_bytes) if budget_bytes else 1
    return size_bytes / MIB * scarcity


@dataclass(frozen=True)
class CheckpointPolicy:
    """For the conversation in use, under one model and one RAM budget."""

    checkpoint_bytes: int
    budget_bytes: int

    @property
    def price(self) -> float:
        return price_tokens(self.checkpoint_bytes, self.budget_bytes)

    @property
    def is_cheap(self) -> bool:
        return self.price <= NEAR_TOKENS

    def to_take(self, chat: Entry, start: int, held: Mapping[int, int], shared: Set[int]) -> set[int]:
        """The ends of messages to stop at when reading on from `start`. `held` maps positions to sizes."""
        ends = {mark.end for mark in chat.marks if 0 < mark.end <= chat.tokens}
        if not self.is_cheap:
            ends &= {_tip(chat), *_edit_points(chat), *self._landmarks(chat)}
            ends -= _needless_edit_points(chat)
            opening = _opening_end(chat)
            if self.price * _OPENING_FACTOR <= opening <= chat.tokens:
                ends.add(opening)
        wanted = {end for end in ends if end >= start and end not in held}
        afterwards = dict.fromkeys(wanted, self.checkpoint_bytes) | dict(held)
        return wanted - self.surplus(chat, afterwards, shared)

    def fork_to_take(self, chat: Entry, matched: int, held: Collection[int]) -> int | None:
        """Where to stop if the first `matched` tokens are also those of another conversation.

        What parted there once is likely to part there again. Only the end of a span can be parked.
        """
        fork = max((span.end for span in chat.path if span.end < matched), default=0)
        is_worth_it = _saving(fork, held) >= max(self.price, NEAR_TOKENS)
        is_taken_anyway = fork in (_tip(chat), *_edit_points(chat))
        return fork if is_worth_it and not is_taken_anyway else None

    def to_take_in_draft(
        self, ends: Sequence[int], unchanged: int, held: Collection[int], reread_seconds: float
    ) -> set[int]:
        """Where to stop in a draft whose first tokens, up to `unchanged`, are as they were at the last pause.

        `ends` are those of the chat before the draft, of each of its files, and of its text. Reading its
        unchanged part again, from the nearest checkpoint, is about to take `reread_seconds`.
        """
        history_end, *file_ends, text_end = ends
        settled = max(history_end, text_end - _UNSETTLED_TOKENS)
        if self.is_cheap:
            wanted = {*range(history_end, text_end, SPAN_TOKENS), *file_ends, settled, text_end}
        else:
            wanted = set(file_ends[-1:])
            price = 1 if reread_seconds > _MAX_REREAD_SECONDS else self.price
            for position in sorted({min(unchanged - _UNSETTLED_TOKENS, settled), settled}):
                saving = _saving(position, {history_end, *wanted, *held})
                if position > history_end and saving >= price:
                    wanted.add(position)
        return wanted - self.draft_surplus(ends, wanted)

    def draft_surplus(self, ends: Sequence[int], held: Collection[int]) -> set[int]:
        """A draft keeps a few: those where its parts end, the last ones, and those that save most."""
        inside = sorted(position for position in held if position > ends[0])
        allowed = 4 if self.is_cheap else 2
        order = _sparsest_last(inside, {*ends, *inside[-allowed // 2 :]}, ends[-1], origin=ends[0])
        return set(islice(order, max(0, len(inside) - allowed)))

    def surplus(self, chat: Entry, held: Mapping[int, int], shared: Set[int]) -> set[int]:
        """What must go so that the conversation stays within its share of the budget."""
        counted = {position for position in held if position < _tip(chat) and position not in shared}
        excess_bytes = sum(held[position] for position in counted) - self.budget_bytes * _CONVERSATION_SHARE
        surplus = set()
        order = drop_order(chat, held, spared=shared)
        while excess_bytes > 0 and (position := next(order, None)) is not None:
            surplus.add(position)
            excess_bytes -= held[position]
        return surplus

    def _landmarks(self, chat: Entry) -> Iterator[int]:
        """Going back from the last three turns, each is twice as far from the tip as the one after it.

        A pin has no turns to edit, but its files change, so its landmarks go back from its tip.
        """
        spacing = self.price * _LANDMARK_FACTOR
        tip = min(_tip(chat), chat.tokens)
        later = tip if chat.pinned else min(_edit_points(chat), default=0)
        for mark in reversed(chat.marks):
            if spacing <= mark.end <= later - max(spacing, tip - later):
                later = mark.end
                yield later


def recent(chat: Entry, held: Collection[int]) -> list[int]:
    """Those of the last three turns and of a draft. Parked conversations make room for them."""
    oldest = min(_edit_points(chat), default=_tip(chat))
    return [position for position in held if position >= oldest]


def drop_order(chat: Entry, held: Collection[int], spared: Set[int] = frozenset()) -> Iterator[int]:
    """The least useful first. The last turn's checkpoints and a draft's are never among them."""
    positions = sorted(position for position in held if position <= _tip(chat))
    message_ends = sorted({mark.end for mark in chat.marks}.intersection(positions))
    needed = {*spared, *positions[-1:], *message_ends[-1 if chat.pinned else -LAST_TURN :]}
    likely = [point for point in dict.fromkeys([_opening_end(chat), *_edit_points(chat)]) if point in held]
    yield from _sparsest_last(positions, {*needed, *likely}, min(_tip(chat), chat.tokens))
    yield from (point for point in reversed(likely) if point not in needed)


def to_write(
    chat: Entry,
    held: Mapping[int, int],
    written: Set[int],
    shared: Set[int],
    settings: CacheSettings,
    last: int,
) -> set[int]:
    """Of the checkpoints in memory, those to add to the disk. The `last` ones go whatever they cost.

    The next turn supersedes a tip, so a dear one is written only when its conversation leaves memory.
    """
    budget_bytes = min(settings.ram_mib, settings.disk_mib / 2) * MIB
    positions = sorted({*held, *written})
    required = positions[max(0, len(positions) - last) :]
    message_ends = sorted({mark.id: mark.end for mark in chat.marks}.values())
    chosen = set()
    previous = 0
    for position in positions:
        if position not in written:
            price = price_tokens(held[position], int(budget_bytes))
            saved = position - previous
            messages = bisect_right(message_ends, position) - bisect_right(message_ends, previous)
            is_paid_for = messages * _WRITE_ALLOWANCE_TOKENS >= price or saved >= previous
            is_landmark = saved >= price * _LANDMARK_FACTOR and is_paid_for
            is_fork = position in shared and saved >= price
            if not (price <= NEAR_TOKENS or position in required or is_landmark or is_fork):
                continue
            chosen.add(position)
        previous = position
    return chosen


def regeneration_point(chat: Entry) -> int:
    """Where the last reply's question ends, or 0."""
    return next(iter(_message_starts(chat)), 0)


def _saving(position: int, held: Collection[int]) -> int:
    """The tokens that a checkpoint here would save, beside those that there are."""
    return position - max((other for other in held if other <= position), default=0)


def _tip(chat: Entry) -> int:
    """Past the conversation's tokens while its reply is still to be written."""
    return chat.marks[-1].end if chat.marks else 0


def _opening_end(chat: Entry) -> int:
    """Where the system prompt and the tools end. It is 0 if they are too short to matter."""
    end = max((mark.end for mark in takewhile(lambda mark: mark.is_system, chat.marks)), default=0)
    return end if end > SPAN_TOKENS else 0


def _message_starts(chat: Entry) -> list[int]:
    """Where the text of each of the last six messages begins, after its files. The newest comes first."""
    starts: dict[str, int] = {}
    for index in range(0 if chat.pinned else len(chat.marks) - 1, 0, -1):
        starts.setdefault(chat.marks[index].id, chat.marks[index - 1].end)
        if len(starts) == LAST_THREE_TURNS - 1:
            break
    return list(starts.values())


def _edit_points(chat: Entry) -> list[int]:
    """The same places, the likeliest first: a regeneration, an edited question, an edited earlier reply."""
    starts = _message_starts(chat)
    return starts[:1] + starts[1::2] + starts[2::2]


def _needless_edit_points(chat: Entry) -> set[int]:
    """After a very short question, the checkpoint before it serves its reply too."""
    starts = _message_starts(chat)
    pairs = zip(starts[::2], starts[1::2], strict=False)
    return {reply for reply, question in pairs if 0 < reply - question <= NEAR_TOKENS}


def _sparsest_last(positions: Sequence[int], kept: Set[int], tip: int, origin: int = 0) -> Iterator[int]:
    """Of ascending positions, always the one next whose loss leaves the smallest gap for its age.

    What remains is dense near the tip, and ever sparser further back.
    """
    left = np.array([origin, *positions, tip], np.int64)
    is_spare = np.isin(left[1:-1], list(kept), invert=True)
    while is_spare.any():
        gaps = (left[2:] - left[:-2]) / np.maximum(1, tip - left[:-2])
        index = np.flatnonzero(is_spare)[gaps[is_spare].argmin()]
        yield int(left[index + 1])
        left = np.delete(left, index + 1)
        is_spare = np.delete(is_spare, index)
