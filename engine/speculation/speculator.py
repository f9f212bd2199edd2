"""Choosing, at each pass, how many proposed tokens are worth checking, and whose."""

from collections import Counter
from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

from engine.native.context import MAX_OUTPUTS
from engine.native.heads_memory import HeadsMemory
from engine.native.memory import Memory
from engine.speculation.costs import PassCosts
from engine.speculation.guesser import Guesser
from engine.speculation.proposal import Proposal

if TYPE_CHECKING:
    from engine.scheduling.batch import Writing

# Passes come in these sizes, so that each size is timed often.
PASS_SIZES = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, MAX_OUTPUTS)
# A proposal must be expected to gain this much, so that noise in the estimates does not make writing slower.
_MIN_GAIN = 1.1


class _Choice(NamedTuple):
    counts: list[int]  # of each proposal's tokens
    tokens: float  # that the pass is expected to write
    cost: float  # in passes without proposals


class Speculator:
    def __init__(self, costs_by_replies: Mapping[int, PassCosts], memory: Memory) -> None:
        self._costs_by_replies = costs_by_replies
        self._memory = memory
        self._guesser = Guesser(memory.heads) if isinstance(memory, HeadsMemory) else None

    def propose(self, writings: list["Writing"], spare_cells: float) -> None:
        """Gives each writing its proposal, which is empty where none would pay."""
        replays = self._memory.needs_bookmarks
        # A recurrent layer takes runs of unequal length in separate passes, which would eat the gain.
        if not self._memory.can_speculate or (replays and len(writings) > 1):
            return
        costs = self._costs_by_replies[len(writings)]
        unread = sum(len(writing.want.tokens) for writing in writings)
        room = max(0, int(min(spare_cells, MAX_OUTPUTS - unread)))
        proposals = [
            want.proposer.propose(min(room, want.max_proposed)) if want.proposer else Proposal([], [])
            for want in (writing.want for writing in writings)
        ]

        def speed(candidates: list[Proposal], added_cost: float) -> float:
            choice = _choose(candidates, unread, room, costs, replays)
            margin = _MIN_GAIN if added_cost else 1.0
            return choice.tokens / (choice.cost + added_cost) / margin

        if self._guesser and room:
            proposals = self._guesser.improve(writings, proposals, speed)
        counts = choose_counts(proposals, unread, room, costs, replays)
        for writing, proposal, count in zip(writings, proposals, counts, strict=True):
            writing.proposal = proposal.tokens[:count]


def choose_counts(
    proposals: list[Proposal], unread: int, room: int, costs: PassCosts, replays: bool
) -> list[int]:
    """How many of each proposal's tokens give the most tokens for the cost. The likeliest go first.

    The pass has `unread` tokens anyway. If the model `replays`, a rejection makes it read them again.
    """
    return _choose(proposals, unread, room, costs, replays).counts


def _choose(proposals: list[Proposal], unread: int, room: int, costs: PassCosts, replays: bool) -> _Choice:
    offers = [(chance, index) for index, proposal in enumerate(proposals) for chance in proposal.chances]
    offers.sort(key=lambda offer: -offer[0])
    chances = [chance for chance, _ in offers[:room]]
    writers = len(proposals)
    plain_cost = costs.cost(writers)
    plain = _Choice([0] * writers, writers, 1.0)
    if not chances or plain_cost is None:
        return plain

    def extra_cost(tokens: int) -> float:
        """Of a pass that has so many tokens more than one for each writer."""
        return (costs.cost(writers + tokens) or plain_cost) - plain_cost

    owed = unread - writers  # tokens that an earlier rejection left to be read again
    gains = list(accumulate(chances, initial=0.0))
    replay_costs = [0.0] * len(gains)
    if replays:
        rejections = (earlier - later for earlier, later in pairwise([1.0, *chances]))
        owed_after = (chance * extra_cost(unread + index) for index, chance in enumerate(rejections))
        replay_costs = list(accumulate(owed_after, initial=0.0))

    def cost(count: int) -> float:
        return plain_cost + max(0, extra_cost(owed + count) - extra_cost(owed) + replay_costs[count])

    def speed(count: int) -> float:
        return (writers + gains[count]) / cost(count)

    counts = [size - unread for size in PASS_SIZES if 0 < size - unread < len(chances)]
    best = max([*counts, len(chances)], key=speed)
    if speed(best) < speed(0) * _MIN_GAIN:
        return plain
    taken = Counter(index for _, index in offers[:best])
    counts = [taken[index] for index in range(writers)]
    return _Choice(counts, writers + gains[best], cost(best) / plain_cost)
