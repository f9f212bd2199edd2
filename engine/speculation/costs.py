"""What a pass of each size costs on this device. It is no straight line, so it is measured."""

from dataclasses import dataclass

# What each further token is hoped to add to a pass, until a pass of that size has been timed. Hoping for
# too little costs one slow pass, while expecting too much would never be found out.
_HOPED_SLOPE_ON_CARD = 0.005
_HOPED_SLOPE_ON_CPU = 0.2
# A measurement that has not been renewed for so many passes is dropped, so that the size is tried again.
_MAX_AGE_PASSES = 2000
_DRIFT_WEIGHT = 0.2
_MIN_WEIGHT = 0.1
# One pass that the system held up says little, so it counts as at most this much slower than expected.
_MAX_SURPRISE = 1.3


@dataclass
class _Measurement:
    cost: float
    count: int
    measured_at: int


class PassCosts:
    """Only the ratios between costs mean anything.

    All passes grow slower together as the context fills or the machine gets busy. That drift is kept apart,
    so that a size that was timed a while ago can be compared with one that was timed just now.
    """

    def __init__(self, is_on_card: bool) -> None:
        self._hoped_slope = _HOPED_SLOPE_ON_CARD if is_on_card else _HOPED_SLOPE_ON_CPU
        self._measurements: dict[int, _Measurement] = {}  # by the tokens in the pass
        self._drift = 1.0
        self._passes = 0

    def cost(self, tokens: int) -> float | None:
        """None until a pass that is no larger has been timed."""
        nearest = max((size for size in self._measurements if size <= tokens), default=None)
        if nearest is None:
            return None
        smallest = self._measurements[min(self._measurements)]
        return self._measurements[nearest].cost + smallest.cost * self._hoped_slope * (tokens - nearest)

    def record(self, tokens: int, seconds: float) -> None:
        self._passes += 1
        cost = seconds / self._drift
        known = self._measurements.setdefault(tokens, _Measurement(cost, 0, self._passes))
        known.count += 1
        known.measured_at = self._passes
        surprise = min(cost / known.cost, _MAX_SURPRISE)
        weight = max(_MIN_WEIGHT, 1 / known.count)
        known.cost *= surprise**weight
        self._drift *= surprise ** (_DRIFT_WEIGHT * (1 - weight))
        oldest = self._passes - _MAX_AGE_PASSES
        self._measurements = {
            size: each for size, each in self._measurements.items() if each.measured_at > oldest
        }
