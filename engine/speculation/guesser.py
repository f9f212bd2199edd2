"""Choosing, at each pass, how many guesses a model's prediction heads should make."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from engine.native.heads import Heads, Question
from engine.speculation.heads_proposer import HeadsProposer
from engine.speculation.proposal import Proposal

if TYPE_CHECKING:
    from engine.scheduling.batch import Writing

# The most guesses in a row. Each takes a pass through the heads.
MAX_DEPTH = 5
# Heads that do not seem to pay still guess once in so many passes, to see whether that has changed.
TRIAL_PASSES = 64
_TRIAL_DEPTH = 2

# How fast a pass would write with these proposals, if making them costs so many passes without proposals.
SpeedWith = Callable[[list[Proposal], float], float]


class Guesser:
    """The heads run for all replies at once, and only where that is expected to pay for their own time."""

    def __init__(self, heads: Heads) -> None:
        self._heads = heads
        self._passes_without = 0

    def improve(
        self, writings: list["Writing"], proposals: list[Proposal], speed: SpeedWith
    ) -> list[Proposal]:
        """The writings' proposals, with the heads' guesses in place of those that are less likely."""
        proposers = {
            index: writing.want.proposer
            for index, writing in enumerate(writings)
            if isinstance(writing.want.proposer, HeadsProposer) and writing.want.max_proposed
        }
        if not proposers:
            return proposals
        cost = self._heads.context.relative_cost

        def limit(index: int, depth: int) -> int:
            return min(depth, writings[index].want.max_proposed)

        def expected_speed(depth: int) -> float:
            expected = {index: each.expected(limit(index, depth)) for index, each in proposers.items()}
            mixed = _likelier(proposals, expected)
            return 0.0 if depth and mixed == proposals else speed(mixed, depth * cost)

        depth = max(range(MAX_DEPTH + 1), key=expected_speed)
        if not depth and self._passes_without < TRIAL_PASSES:
            self._passes_without += 1
            return proposals
        self._passes_without = 0
        questions = {
            index: _question(writings[index], limit(index, depth or _TRIAL_DEPTH)) for index in proposers
        }
        guesses = self._heads.propose(list(questions.values()))
        judged = {index: each.judge(guesses[questions[index].sequence]) for index, each in proposers.items()}
        return _likelier(proposals, judged)


def _question(writing: "Writing", max_tokens: int) -> Question:
    return Question(writing.job.held.sequence.id, writing.want.tokens, max_tokens)


def _likelier(proposals: list[Proposal], rivals: dict[int, Proposal]) -> list[Proposal]:
    """A rival replaces the proposal at its index if it promises more over its own length."""
    chosen = proposals.copy()
    for index, rival in rivals.items():
        if sum(rival.chances) > sum(proposals[index].chances[: len(rival.chances)]):
            chosen[index] = rival
    return chosen
