"""Proposing what followed the longest earlier match: in the prompt, the reply or another branch."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from cache.symbols import INSIDE, Symbols
from engine.speculation.acceptance import Acceptance
from engine.speculation.index import LONGEST_RUN, MatchIndex
from engine.speculation.proposal import Proposal

# Matches are told apart by these lengths, each with the chance that is guessed before any has been seen.
_LENGTHS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 32)
_GUESSES = (0.2, 0.2, 0.45, 0.6, 0.7, 0.85, 0.88, 0.9, 0.94, 0.98)
_MIN_CHANCE = 0.02
# A match of this length is taken for a copy. One with changes goes on near where it broke off.
_COPY_TOKENS = 6
_NEAR_TOKENS = 8
# One token that matches there says about as much as so many that match anywhere.
_NEAR_MATCH_TOKENS = 4


class _Kind(NamedTuple):
    length_class: int
    is_in_reply: bool  # a reply repeats itself less readily than it copies


class TreeProposer:
    """It serves one reply, and its index ends with that reply, so it keeps no text that is deleted later.

    It learns from every token, whether or not it was proposed, so it notices when proposing would pay again.
    """

    def __init__(self, branches: list[Symbols], prompt: Symbols, room: int, overall: Acceptance) -> None:
        """The reply may have `room` tokens. Of two equal matches, the later text wins."""
        text = np.concatenate([*(np.append(branch, INSIDE) for branch in branches), prompt])
        self._index = MatchIndex(len(text) + room)
        self._index.append(text)
        self._reply_start = self._index.end
        self._acceptance = Acceptance(overall)
        self._place, self._length = self._index.longest_match()
        self._copy_place = 0  # where the last long match broke off
        self._tokens_since_copy = 0

    def extend(self, tokens: list[int]) -> None:
        for token in tokens:
            self._follow(token)

    def propose(self, max_tokens: int) -> Proposal:
        proposal = Proposal([], [])
        if not self._place:
            return proposal
        end = min(self._place + max_tokens, self._index.end)
        chance = 1.0
        for length, token in enumerate(self._index.text[self._place : end].tolist(), self._length):
            kind = self._kind(length)
            chance *= self._acceptance.chance(kind, _GUESSES[kind.length_class])
            if token < 0 or chance < _MIN_CHANCE:
                break
            proposal.tokens.append(token)
            proposal.chances.append(chance)
        return proposal

    def _kind(self, length: int) -> _Kind:
        return _Kind(bisect_right(_LENGTHS, length) - 1, self._place >= self._reply_start)

    def _follow(self, token: int) -> None:
        was_right = bool(self._index.text[self._place] == token)
        if self._place:
            self._acceptance.record(self._kind(self._length), was_right)
        self._index.append([token])
        self._tokens_since_copy += 1
        if was_right:
            self._place += 1
            self._length += 1
        else:
            self._find_copy_again(token)
        if self._length < LONGEST_RUN:
            place, length = self._index.longest_match()
            if length > self._length:
                self._place = place
                self._length = length

    def _find_copy_again(self, token: int) -> None:
        """After a wrong token, look for it just past the place where the last copy broke off."""
        if self._length >= _COPY_TOKENS:
            self._copy_place = self._place
            self._tokens_since_copy = 0
        self._place = 0
        self._length = 0
        if not self._copy_place or self._tokens_since_copy > _NEAR_TOKENS:
            return
        end = min(self._copy_place + _NEAR_TOKENS, self._index.end - 1)
        near = self._index.text[self._copy_place : end].tolist()
        if token in near:
            self._place = self._copy_place + near.index(token) + 1
            self._length = _NEAR_MATCH_TOKENS
        elif self._tokens_since_copy == 0:  # one token may have been put in place of another
            self._place = self._copy_place + 1
