"""Decisions grouped by when they were made, and how much of their reward is in by now."""

from dataclasses import dataclass, field

import numpy as np

from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.codec import stored
from armwise_policies.events import Rewarded
from armwise_policies.models.cells import Cells, Places
from armwise_policies.models.context.design import Design
from armwise_policies.models.delays import Clock, arrivals

_NEW_PER_FOLD = 8
_AS_GOOD_AS_ALL = 0.97


@stored("context.cohorts")
@dataclass
class Cohorts:
    """Narrow near the present and wider with age. The first holds all whose window has closed."""

    first: Floats = field(default_factory=lambda: np.full(1, -1e300))
    last: Floats = field(default_factory=lambda: np.full(1, -1e300))
    decisions: Floats = field(default_factory=lambda: np.zeros(1))
    level: Floats = field(default_factory=lambda: np.zeros(1))
    """What hit all of its decisions alike, as the regression estimates it."""
    rewards: float = 0.0
    clock: Clock = field(default_factory=Clock)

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
        self.decisions, self.level = grown(self.decisions, len(self)), grown(self.level, len(self))
        cohort = self.of(time)
        np.maximum.at(self.last, cohort, time)
        self.decisions += np.bincount(cohort, count, len(self))

    def add_rewards(self, rewarded: Rewarded) -> None:
        clock, arrived = self.clock, rewarded.arrived
        self.rewards += float(rewarded.of.count.sum())
        clock.last_reward = float(arrived.max(initial=clock.last_reward))
        clock.longest_delay = float((arrived - rewarded.of.time).max(initial=clock.longest_delay))

    def arrived(self, design: Design, now: float, window: float) -> Floats:
        """The share of its reward that each row should have had by now."""
        rows, runs = design.rows, design.runs()
        if not rows.reward.any():
            return (design.cohort == 0).astype(np.float64)
        sums = np.add.reduceat(np.column_stack([rows.count, rows.reward, rows.delays]), runs).T
        seats, arm = np.unique(rows.seat[runs], return_inverse=True)
        places = Places(design.cohort[runs], np.zeros_like(arm), arm, len(self), seats)
        self.clock.now = now
        heard, log_share, _ = arrivals(Cells(self.first, self.last, sums=sums), places, self.clock, window)
        share = np.where(places.bucket > 0, heard * np.exp(log_share), 1)
        return np.where(share < _AS_GOOD_AS_ALL, share, 1).repeat(np.diff(runs, append=len(rows)))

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
        self.level = levels / np.maximum(self.decisions, 1)
