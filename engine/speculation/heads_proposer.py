"""Judging the guesses of a model's prediction heads, for one reply."""

from bisect import bisect_right
from collections import deque
from collections.abc import Hashable, Iterable
from itertools import accumulate
from operator import mul

from engine.native.heads_context import Guess
from engine.speculation.acceptance import Acceptance
from engine.speculation.proposal import Proposal, Proposer

# Guesses are told apart by the heads' confidence, each with the chance that stands before any has been seen.
_CONFIDENCES = (0.0, 0.3, 0.5, 0.7, 0.85, 0.95)
_FIRST_CHANCES = (0.25, 0.4, 0.55, 0.7, 0.85, 0.95)
_FIRST_CHANCE_AT_ANY_DEPTH = 0.75
_NO_TOKEN = -1


class HeadsProposer:
    """It stands in for the reply's other proposer. The speculator runs the heads, for all replies at once.

    It learns from every guess, whether or not the model was asked to check it.
    """

    def __init__(self, other: Proposer, overall: Acceptance) -> None:
        self._other = other
        self._acceptance = Acceptance(overall)
        self._unsettled: deque[tuple[int, Guess]] = deque()  # each with its depth

    def extend(self, tokens: list[int]) -> None:
        self._other.extend(tokens)
        for token in tokens[: len(self._unsettled)]:
            depth, guess = self._unsettled.popleft()
            was_right = guess.token == token
            self._acceptance.record(_depth_kind(depth), was_right)
            self._acceptance.record(_confidence_kind(guess), was_right)
            if not was_right:
                self._unsettled.clear()
                break

    def propose(self, max_tokens: int) -> Proposal:
        """What can be proposed without running the heads."""
        return self._other.propose(max_tokens)

    def expected(self, depth: int) -> Proposal:
        """The chances that so many guesses have before they are made. Their tokens are not known."""
        kinds = map(_depth_kind, range(depth))
        chances = (self._acceptance.chance(kind, _FIRST_CHANCE_AT_ANY_DEPTH) for kind in kinds)
        return _proposal([_NO_TOKEN] * depth, chances)

    def judge(self, guesses: list[Guess]) -> Proposal:
        """The tokens that `extend` hears next settle these guesses."""
        self._unsettled = deque(enumerate(guesses))
        kinds = map(_confidence_kind, guesses)
        chances = (self._acceptance.chance(kind, _FIRST_CHANCES[kind[1]]) for kind in kinds)
        return _proposal([guess.token for guess in guesses], chances)


def _proposal(tokens: list[int], own_chances: Iterable[float]) -> Proposal:
    return Proposal(tokens, list(accumulate(own_chances, mul)))


def _depth_kind(depth: int) -> Hashable:
    return "heads' depth", depth


def _confidence_kind(guess: Guess) -> tuple[str, int]:
    return "heads' confidence", bisect_right(_CONFIDENCES, guess.confidence) - 1
