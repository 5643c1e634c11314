"""Decisions grouped by when they were made, and how much of their reward is in by now."""

from dataclasses import dataclass, field

import numpy as np

from armwise_policies.arrays import Floats, Ints
from armwise_policies.codec import stored

_DELAYS = np.concatenate([[0], 2 ** (np.arange(-80, 186) / 8)])
"""Edges of the bins of delay: a millisecond to beyond the longest window."""

_NEW_PER_FOLD = 8
_AS_GOOD_AS_ALL = 0.97


@stored("context.cohorts")
@dataclass
class Cohorts:
    """Narrow near the present and wider with age. The first holds all whose window has closed."""

    first: Floats = field(default_factory=lambda: np.full(1, -1e300))
    last: Floats = field(default_factory=lambda: np.full(1, -1e300))
    decisions: Floats = field(default_factory=lambda: np.zeros(1))
    rewards: Floats = field(default_factory=lambda: np.zeros(1))
    level: Floats = field(default_factory=lambda: np.zeros(1))
    """What hit all of its decisions alike, as the regression estimates it."""
    delays: Floats = field(default_factory=lambda: np.zeros(len(_DELAYS)))
    """How many rewards took up to each edge, and longer than the one before."""

    def __len__(self) -> int:
        return len(self.first)

    def of(self, time: Floats) -> Ints:
        return self.first.searchsorted(time, side="right") - 1

    def add_decisions(self, time: Floats, count: Ints) -> None:
        later = time[time > self.last[-1]]
        starts = np.unique(
            later[np.arange(_NEW_PER_FOLD) * len(later) // _NEW_PER_FOLD] if len(later) else later
        )
        self.first, self.last = np.append(self.first, starts), np.append(self.last, starts)
        self.decisions, self.rewards, self.level = (
            np.append(each, np.zeros(len(starts))) for each in (self.decisions, self.rewards, self.level)
        )
        cohort = self.of(time)
        np.maximum.at(self.last, cohort, time)
        self.decisions += np.bincount(cohort, count, len(self))

    def add_rewards(self, time: Floats, arrived: Floats, count: Ints) -> None:
        self.rewards += np.bincount(self.of(time), count, len(self))
        self.delays += np.bincount(_DELAYS[:-1].searchsorted(arrived - time), count, len(_DELAYS))

    def arrived(self, time: Floats, now: float) -> Floats:
        """The share of their reward that decisions made at these times should have had by now."""
        cohort = self.of(time)
        if not self.delays.any():
            return (cohort == 0).astype(np.float64)
        # Only decisions older than a delay can have shown it, so each bin has its own denominator.
        total = self.decisions.cumsum()
        corners = np.column_stack([self.first, self.last]).ravel()
        older = np.interp(
            now - _DELAYS * 0.9, corners, np.column_stack([total - self.decisions, total]).ravel()
        )
        curve = np.cumsum(self.delays / np.maximum(older, 1))
        by_age = np.interp(now - time, _DELAYS, curve)
        # An upload brings in young and old alike, and then a cohort has clearly had more than its age says.
        rate = self.rewards / np.maximum(self.decisions, 1)
        at_least = rate - 2 * np.sqrt(np.abs(rate * (1 - rate)) / np.maximum(self.decisions, 1))
        at_least[0] = np.inf
        share = np.maximum(by_age, at_least[cohort]) / curve[-1]
        return np.where(share < _AS_GOOD_AS_ALL, share, 1)

    def settle(self, until: float) -> None:
        """Move the cohorts whose window has closed into the first."""
        self._merge(np.flatnonzero((self.last > until) | (np.arange(len(self)) == 0)))
        self.level[0] = 0

    def thin(self, limit: int) -> None:
        """Merge the neighbours that are smallest for their age, until few enough are left."""
        starts, total = np.arange(len(self) + 1), np.append(0, self.decisions.cumsum())
        while len(starts) > limit + 1:
            pair = total[starts[3:]] - total[starts[1:-2]]
            since = total[-1] - total[starts[1:-2]]
            starts = np.delete(starts, 2 + np.argmin(pair / since**0.7))
        self._merge(starts[:-1])

    def _merge(self, starts: Ints) -> None:
        levels = np.add.reduceat(self.level * self.decisions, starts)
        self.first, self.last = self.first[starts], np.maximum.reduceat(self.last, starts)
        self.decisions = np.add.reduceat(self.decisions, starts)
        self.rewards = np.add.reduceat(self.rewards, starts)
        self.level = levels / np.maximum(self.decisions, 1)
