"""The shape of one outcome over all arms: its unit, and how far its large values reach."""

from dataclasses import dataclass, field

import numpy as np

from armwise_policies.arrays import Floats, Ints
from armwise_policies.codec import stored

_DEGREES = np.array([1, 1, 2, 3, 4])
LEAST_VARIANCE = 1e-13
"""As a share of the mean square. A variance below it is lost in the rounding of the sums."""


@stored("tail")
@dataclass
class Tail:
    """Values are measured in `unit`, so that nothing depends on their scale and no power underflows."""

    decisions: int = 0
    rewarded: int = 0
    lowest: float = 0.0
    highest: float = 0.0
    powers: Floats = field(default_factory=lambda: np.zeros(5))
    """The sums of |x|, x, x², x³ and x⁴."""

    @property
    def unit(self) -> float:
        """The largest size seen so far, or 0."""
        return max(self.highest, -self.lowest)

    def add(self, values: Floats, count: Ints) -> float:
        """Take in these decisions. Returns the factor that turns the former unit into the present one."""
        self.decisions += int(count.sum())
        paid = (values != 0).nonzero()[0]
        if not len(paid):
            return 1.0
        values, count, former = values[paid], count[paid], self.unit
        self.rewarded += int(count.sum())
        self.lowest = min(self.lowest, float(values.min()))
        self.highest = max(self.highest, float(values.max()))
        x = values / self.unit
        square = x * x
        added = np.array([abs(x), x, square, square * x, square * square]) @ count.astype(float)
        self.powers = self.powers * (former / self.unit) ** _DEGREES + added
        return former / self.unit

    def yield_per_decision(self) -> float:
        """(E|x|)² / E[x²]: for clicks their rate, and for amounts the click rate that is as informative."""
        size, _, squares = self.powers[:3]
        return (size * size / squares if squares else 1.0) / max(self.decisions, 1)

    def reach(self) -> tuple[float, float]:
        """How far below and above the mean the values lie that make up the variance: √(μ₄/μ₂)."""
        if not self.rewarded:
            return 0.0, 0.0
        mean, second, fourth = self._central_moments()
        reach = np.sqrt(fourth / second)
        return min(reach, mean - self.lowest / self.unit), min(reach, self.highest / self.unit - mean)

    def carriers(self) -> float:
        """About how many decisions carry the variance: n·μ₂²/μ₄. Few, if the tail is heavy."""
        if not self.rewarded:
            return 0.0
        _, second, fourth = self._central_moments()
        return self.decisions * second * second / fourth

    def _central_moments(self) -> tuple[float, float, float]:
        _, mean, squares, cubes, fourths = self.powers / self.decisions
        second = max(squares - mean * mean, LEAST_VARIANCE * squares)
        fourth = fourths - 4 * mean * cubes + 6 * mean**2 * squares - 3 * mean**4
        return mean, second, max(fourth, second * second)
