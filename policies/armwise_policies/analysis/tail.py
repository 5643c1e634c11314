"""The shape of one outcome over all arms: its unit, and how far its large values reach."""

from dataclasses import dataclass, field

import numpy as np

from armwise_policies.arrays import Floats, Ints
from armwise_policies.codec import stored

_DEGREES = np.array([1, 1, 2, 3, 4])
_SURE_OF_SIGN = 20
FEW_CARRIERS = 25
"""A variance that rests on fewer values than this is likely to be too small."""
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

    def information(self, *, binary: bool) -> float:
        """What one decision is worth in rare conversions: p(1 − p) for clicks, (E|x|)²/E[x²] for amounts."""
        if binary:
            return (self.rewarded + 1) * (self.decisions - self.rewarded + 1) / (self.decisions + 2) ** 2
        size, _, squares = self.powers[:3]
        return size * size / squares / self.decisions if squares else 0.0

    def reach(self) -> tuple[float, float]:
        """How far below and above the mean a value may lie that an arm has missed so far.

        That is √(μ₄/μ₂), the size of the values that make up the variance, on each side where they occur.
        """
        if not self.rewarded:
            return 0.0, 0.0
        mean, second, fourth = self._central_moments()
        seen = np.array([mean - self.lowest / self.unit, self.highest / self.unit - mean])
        down, up = stretched(np.minimum(seen, np.sqrt(fourth / second)), self.carriers())
        return down, up

    def signs(self) -> tuple[bool, bool]:
        """Whether values may be negative, and whether positive. A few of one sign prove nothing."""
        few = self.rewarded < _SURE_OF_SIGN
        return few or self.lowest < 0, few or self.highest > 0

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


def stretched(size: Floats, carriers: Floats | float) -> Floats:
    """While few values of this size carry the variance, larger ones are likely to come."""
    return size * (1 + FEW_CARRIERS / carriers)
