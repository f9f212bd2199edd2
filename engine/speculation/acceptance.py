"""How often a proposed token turns out right, learned while replies are written."""

from collections import defaultdict
from collections.abc import Hashable

# A reply begins with what earlier ones showed, which counts as much as so many of its own tokens.
_PRIOR_TOKENS = 10
# Each token counts this much less than the next of its kind, so that a change from prose to code shows.
_REPLY_DECAY = 0.98
_OVERALL_DECAY = 0.998


class Acceptance:
    """Tokens are told apart by any kind that the proposer chooses, such as the length of their match."""

    def __init__(self, overall: "Acceptance | None" = None) -> None:
        """One reply's is given the model's overall one, which it starts from and adds to."""
        self._overall = overall
        self._decay = _REPLY_DECAY if overall else _OVERALL_DECAY
        self._right: defaultdict[Hashable, float] = defaultdict(float)
        self._seen: defaultdict[Hashable, float] = defaultdict(float)

    def chance(self, kind: Hashable, guess: float) -> float:
        """`guess` stands until tokens of this kind have been seen."""
        prior = self._overall.chance(kind, guess) if self._overall else guess
        return (self._right[kind] + _PRIOR_TOKENS * prior) / (self._seen[kind] + _PRIOR_TOKENS)

    def record(self, kind: Hashable, was_right: bool) -> None:
        self._right[kind] = self._right[kind] * self._decay + was_right
        self._seen[kind] = self._seen[kind] * self._decay + 1
        if self._overall:
            self._overall.record(kind, was_right)
