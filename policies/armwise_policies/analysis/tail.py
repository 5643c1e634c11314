"""The shape of one outcome, by arm and over all arms: its unit, and how far its large values reach."""

from dataclasses import dataclass, field, replace

import numpy as np

from armwise_policies.analysis.extremes import Extremes
from armwise_policies.arrays import Floats, Ints
from armwise_policies.codec import stored

_DEGREES = np.array([0, 0, 1, 1, 2, 3, 4])
_DECISIONS, _REWARDED, _SIZES, _VALUES = range(4)
_SURE_OF_SIGN = 20
FEW_CARRIERS = 25
"""A variance that rests on fewer values than this is likely to be too small."""
_RARE_SIZE = 100
"""An arm that has not paid yet may be one that seldom pays this many times the usual amount."""
_FEW_REWARDS = 5
"""That doubt is halved by so many rewards, and then fades fast: the largest of them take over."""
_HIDDEN_SIZE = 25
"""Any arm may now and then pay this many times its usual amount, with no sign of it in the rest."""
ROUNDING = 1e-13
"""A central moment below this share of the raw one is lost in the rounding of the sums."""


@stored("tail")
@dataclass
class Tail:
    """Values are measured in `unit`, so that nothing depends on their scale and no power underflows."""

    sums: Floats = field(default_factory=lambda: np.zeros((0, len(_DEGREES))))
    """By arm: its decisions, those with a value x that is not 0, and the sums of |x|, x, x², x³ and x⁴."""
    lowest: float = 0.0
    highest: float = 0.0
    losses: Extremes = field(default_factory=Extremes)
    gains: Extremes = field(default_factory=Extremes)
    """These two stay empty for clicks."""

    @property
    def unit(self) -> float:
        """The largest size seen so far, or 0."""
        return max(self.highest, -self.lowest)

    @property
    def decisions(self) -> int:
        return int(self.sums[:, _DECISIONS].sum())

    @property
    def rewarded(self) -> int:
        return int(self.sums[:, _REWARDED].sum())

    def arranged(self, was: Ints) -> "Tail":
        """For arms that were at these places, or at -1 if they are new."""
        sums = np.pad(self.sums, [(0, 1), (0, 0)])[was]
        return replace(self, sums=sums, losses=self.losses.arranged(was), gains=self.gains.arranged(was))

    def add(self, arm: Ints, values: Floats, count: Ints, *, binary: bool) -> float:
        """Take in decisions, in order of arm. Returns the factor from the former unit to the present one."""
        self.sums[:, _DECISIONS] += np.bincount(arm, count, len(self.sums))
        paid = (values != 0).nonzero()[0]
        if not len(paid):
            return 1.0
        arm, values, count, former = arm[paid], values[paid], count[paid], self.unit
        self.lowest = min(self.lowest, float(values.min()))
        self.highest = max(self.highest, float(values.max()))
        self.sums *= (former / self.unit) ** _DEGREES
        x = values / self.unit
        square = x * x
        for column, term in enumerate((1.0, abs(x), x, square, square * x, square * square), _REWARDED):
            self.sums[:, column] += np.bincount(arm, count * term, len(self.sums))
        if not binary:
            for extremes, sizes in ((self.losses, -x), (self.gains, x)):
                extremes.largest *= former / self.unit
                extremes.add(arm, sizes, count)
        return former / self.unit

    def information(self, *, binary: bool) -> float:
        """What one decision is worth in rare conversions: p(1 − p) for clicks, (E|x|)²/E[x²] for amounts."""
        decisions, rewarded, sizes, _, squares, *_ = self.sums.sum(axis=0).tolist()
        if binary:
            return float((rewarded + 1) * (decisions - rewarded + 1) / (decisions + 2) ** 2)
        return float(sizes * sizes / squares / decisions) if squares else 0.0

    @np.errstate(all="ignore")
    def reach(self) -> Floats:
        """(2, arms): how far below and above its mean a value may lie that an arm has missed so far.

        That is the farthest of what all arms' tail suggests, what its own does, and, until it has paid
        often, a rare large amount. Its own few, large amounts would hide among others' many small ones.
        """
        pooled = self.sums.sum(axis=0)
        if not pooled[_REWARDED]:
            return np.zeros((2, len(self.sums)))
        rewarded = self.sums[:, _REWARDED]
        usual = np.fmax(self.sums[:, _SIZES] / rewarded, pooled[_SIZES] / pooled[_REWARDED])
        rare = _RARE_SIZE * usual / (1 + (rewarded / _FEW_REWARDS) ** 2)
        return np.fmax(np.fmax(self._seen_reach(pooled[None]), self._seen_reach(self.sums)), rare)

    @np.errstate(all="ignore")
    def unseen(self, alpha: float) -> Floats:
        """(2, arms): how far below and above its average an arm's mean may be, for amounts yet to come.

        Its largest amounts may show a tail that goes on. Or they may show nothing: with probability alpha,
        a kind of amount that was due ln(1/alpha) times has not come once. Arms need not share alpha: a winner
        has to beat them all, so it takes only one arm's allowance to stop a false one.
        """
        decisions, rewarded, sizes, values, *_ = self.sums.T
        fitted = [side.unseen(rewarded, alpha / 2) for side in (self.losses, self.gains)]
        lost_and_gained = np.array([sizes - values, sizes + values]) / (2 * rewarded)
        unseen: Floats = np.fmax(fitted, _HIDDEN_SIZE * lost_and_gained * -np.log(alpha)) / decisions
        return unseen

    def signs(self) -> tuple[bool, bool]:
        """Whether values may be negative, and whether positive. A few of one sign prove nothing."""
        few = self.rewarded < _SURE_OF_SIGN
        return few or self.lowest < 0, few or self.highest > 0

    def carriers(self) -> float:
        """About how many decisions carry the variance. Few, if the tail is heavy."""
        return float(_shape(self.sums.sum(axis=0))[2]) if self.rewarded else 0.0

    def _seen_reach(self, sums: Floats) -> Floats:
        """The size of the values that make up the variance, on each side where such values occur.

        While few carry the variance, larger ones are likely to come.
        """
        mean, size, carriers = _shape(sums)
        seen = np.array([mean - self.lowest / self.unit, self.highest / self.unit - mean])
        return np.minimum(seen, size) * (1 + FEW_CARRIERS / carriers)


@np.errstate(all="ignore")
def _shape(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, the size √(μ₄/μ₂) of the values that carry the variance, and their number n·μ₂²/μ₄.

    NaN where nothing has been paid.
    """
    decisions = sums.T[_DECISIONS]
    mean, squares, cubes, fourths = sums.T[_VALUES:] / decisions
    second = np.maximum(squares - mean * mean, ROUNDING * squares)
    fourth = fourths - 4 * mean * cubes + 6 * mean**2 * squares - 3 * mean**4
    # From all decisions to a single one carry the variance, whatever rounding has left in the sums.
    fourth = np.clip(fourth * (fourth > ROUNDING * fourths), second**2, decisions * second**2)
    return mean, np.sqrt(fourth / second), decisions * second * second / fourth
