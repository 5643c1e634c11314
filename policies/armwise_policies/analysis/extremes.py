"""Each arm's largest amounts of one sign, and what they say about larger ones that it has yet to pay."""

from dataclasses import dataclass, field

import numpy as np

from armwise_policies.analysis.boundary import critical_square
from armwise_policies.arrays import Floats, Ints
from armwise_policies.codec import stored

_KEPT = 64
_RANKS = np.arange(1.0, _KEPT + 1)
_FEWEST = 32
"""A tail is fitted to no fewer amounts than this, if there are so many. A few may be alike by chance."""
_FARTHEST = 200
"""For each unit of its index, an unbounded tail is taken to hide so many times its largest amount."""


@stored("extremes")
@dataclass
class Extremes:
    count: Floats = field(default_factory=lambda: np.zeros(0))
    """By arm: how many amounts of this sign it has paid."""
    largest: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """By arm: their largest sizes in falling order, and then zeros. No columns until there is one."""

    def arranged(self, was: Ints) -> "Extremes":
        """For arms that were at these places, or at -1 if they are new."""
        return Extremes(np.pad(self.count, (0, 1))[was], np.pad(self.largest, [(0, 1), (0, 0)])[was])

    def add(self, arm: Ints, sizes: Floats, count: Ints) -> None:
        """Take in those of these decisions, which come in order of arm, that have a size above 0."""
        paid = (sizes > 0).nonzero()[0]
        if not len(paid):
            return
        if not self.largest.size:
            self.largest = np.zeros((len(self.count), _KEPT), np.float32)
        self.count += np.bincount(arm[paid], count[paid], len(self.count))
        large = paid[sizes[paid].astype(np.float32) > self.largest[arm[paid], -1]]
        large = large.repeat(np.minimum(count[large], _KEPT))
        column = np.arange(len(large)) - arm[large].searchsorted(arm[large])
        newcomers = np.zeros((len(self.count), column.max(initial=0) + 1), np.float32)
        newcomers[arm[large], column] = sizes[large]
        self.largest = -np.sort(-np.hstack([self.largest, newcomers]))[:, :_KEPT]

    @np.errstate(all="ignore")
    def unseen(self, rewards: Floats, alpha: float) -> Floats:
        """By arm, given its number of rewards of either sign: how much their sum may fall short by chance.

        Above the m-th largest amount x, a Pareto tail of index γ = 1/α should add up to m·x/(1 − γ)
        (Peng 2001). γ is the mean of ln(amount/x) over the larger ones (Hill 1975), taken at its upper
        bound. That holds for every m at once, so the least counts, and a tail that is seen to end hides
        nothing. While γ may be 1 or more there is no bound, and a far one stands in for it.
        """
        if not self.largest.size:
            return np.zeros(len(rewards))
        sizes = self.largest.astype(float)
        logs = np.log(sizes)
        index = (logs.cumsum(axis=1) - _RANKS * logs) / np.maximum(_RANKS - 1, 1)
        index *= np.exp(np.sqrt(critical_square(_RANKS, alpha) / _RANKS))
        shortfall = _RANKS * sizes / np.maximum(1 - index, 0) - sizes.cumsum(axis=1)
        # Without the share, a rare refund would hold up a verdict until there had been dozens.
        far = _FARTHEST * np.minimum(index, 100) * sizes[:, :1] * (self.count / rewards)[:, None]
        fitted = (sizes > 0) & (np.minimum(self.count, _FEWEST)[:, None] <= _RANKS)
        least = np.minimum(shortfall, far).min(axis=1, where=fitted, initial=np.inf)
        return np.where(fitted.any(axis=1), least, 0.0)
