"""Proposing what followed the longest earlier match: in the prompt, the reply or another branch."""

from bisect import bisect_right

import numpy as np

from cache.symbols import INSIDE, Symbols
from engine.speculation.acceptance import Acceptance
from engine.speculation.index import LONGEST_RUN, MatchIndex
from engine.speculation.proposal import Proposal

# Matches are told apart by these lengths, each with the chance that is guessed before any has been seen.
_LENGTHS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 32)
_GUESSES = (0.1, 0.15, 0.3, 0.4, 0.55, 0.65, 0.75, 0.85, 0.9, 0.96)
_MIN_CHANCE = 0.02
# A text that is copied with changes goes on near where it broke off: within so many tokens of that place.
_RESYNC_TOKENS = 8
# Only a match of this length is taken for such a copy.
_COPY_TOKENS = 6


class TreeProposer:
    """It serves one reply, and its index ends with that reply, so it keeps no text that is deleted later.

    It learns from every token, whether or not it was proposed, so it notices when proposing would pay again.
    """

    def __init__(self, branches: list[Symbols], prompt: Symbols, room: int, overall: Acceptance) -> None:
        """The reply may have `room` tokens. Of two equal matches, the later text wins."""
        text = np.concatenate([*(np.append(branch, INSIDE) for branch in branches), prompt])
        self._index = MatchIndex(len(text) + room)
        self._index.append(text)
        self._acceptance = Acceptance(overall)
        self._place, self._length = self._index.longest_match()
        self._copy_place = 0  # where the last long match broke off
        self._tokens_since_copy = 0
        self._is_resynced = False  # the match goes on with that copy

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
            chance *= self._acceptance.chance(kind, _GUESSES[kind[0]])
            if token < 0 or chance < _MIN_CHANCE:
                break
            proposal.tokens.append(token)
            proposal.chances.append(chance)
        return proposal

    def _kind(self, length: int) -> tuple[int, bool]:
        return bisect_right(_LENGTHS, length) - 1, self._is_resynced and length < LONGEST_RUN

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
            self._resync(token)
        if self._length < LONGEST_RUN:
            place, length = self._index.longest_match()
            if length > self._length + self._is_resynced * 2:
                self._place = place
                self._length = length
                self._is_resynced = False

    def _resync(self, token: int) -> None:
        """After a wrong token, look for it just past the place where the last copy broke off."""
        if self._length >= _COPY_TOKENS or (self._is_resynced and self._length > 1):
            self._copy_place = self._place
            self._tokens_since_copy = 0
        self._place = 0
        self._length = 0
        self._is_resynced = False
        if not self._copy_place or self._tokens_since_copy > _RESYNC_TOKENS:
            return
        end = min(self._copy_place + _RESYNC_TOKENS, self._index.end - 1)
        ahead = self._index.text[self._copy_place : end].tolist()
        if token in ahead:
            self._place = self._copy_place + ahead.index(token) + 1
            self._length = 1
            self._is_resynced = True
        elif self._tokens_since_copy == 0:  # one token may have been put in place of another
            self._place = self._copy_place + 1
            self._is_resynced = True
