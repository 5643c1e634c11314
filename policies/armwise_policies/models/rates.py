"""Each arm's reward per decision: the evidence that every experiment keeps."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from armwise_policies.arm_table import ArmTable
from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.codec import stored
from armwise_policies.events import Decisions, Events, Rewarded
from armwise_policies.knowledge import Knowledge, Model
from armwise_policies.models.amounts import Amounts
from armwise_policies.models.belief import Belief
from armwise_policies.models.cells import Cells
from armwise_policies.models.delays import arrivals, usual_delay
from armwise_policies.models.levels import Exposure, Levels
from armwise_policies.rules import Rules

__all__ = ["Belief", "Rates"]

_DELAYS_TO_MATURE = 8


@stored("rates")
@dataclass
class Rates(Model):
    """All evidence fades by the time of its decision, so a late reward weighs what a prompt one does."""

    now: float = 0.0
    last_reward: float = 0.0
    counts: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    """By arm: decisions, and those of them with a reward that is not 0."""
    amounts: Amounts = field(default_factory=Amounts)
    cells: Cells = field(default_factory=Cells)
    levels: Levels = field(default_factory=Levels)
    slates: bool = False
    keep_fitted: bool = False
    """Set by a policy that reads the fit after every fold. Otherwise it is made when asked for."""
    exposure: Floats | None = None
    """The last fit, if it was kept up: (3, arms + 1), as in `Exposure`."""

    def fold(self, events: Events, arms: ArmTable, rules: Rules) -> None:
        self.counts, self.amounts.sums = grown(self.counts, len(arms)), grown(self.amounts.sums, len(arms))
        self._advance(events.now, rules)
        if decided := events.decided:
            weight = self._weight(decided, rules)
            self.counts[:, 0] += np.bincount(decided.row, weight, len(arms))
            self.cells.add_decisions(decided, weight)
            self.slates |= bool(decided.slot.any())
        for rewarded in events.rewarded:
            self._add_rewards(rewarded, rules)
        if self.cells.crowded:
            self._coarsen(rules)
        fit = self.keep_fitted or self.slates
        self.exposure = np.stack(_fit(self, self.levels, rules.window)) if fit else None

    def forget(self, rows: Ints) -> None:
        known = rows[rows < len(self.counts)]
        self.counts[known] = self.amounts.sums[known] = 0
        self.cells.forget(rows)

    def belief(self, knowledge: Knowledge, rules: Rules) -> Belief:
        length = len(knowledge.arms) + 1
        decisions, rewards = grown(self.counts, length).T
        if self.exposure is None:
            frozen = replace(self, cells=replace(self.cells, sums=self.cells.sums.copy()))
            exposure = partial(_fit, frozen, replace(self.levels), rules.window)
        else:
            exposure = partial(Exposure, *self.exposure)
        amounts = None if rules.binary else self.amounts.padded(length)
        decisions = exposure().placed if self.slates else decisions
        return Belief(knowledge.arms.copy(), decisions, np.maximum(rewards, 0), amounts, exposure)

    def _advance(self, now: float, rules: Rules) -> None:
        if rules.half_life_seconds and now > self.now:
            left = 0.5 ** ((now - self.now) / rules.half_life_seconds)
            for sums in (self.counts, self.amounts.sums, self.cells.sums):
                sums *= left
        self.now = max(self.now, now)

    def _weight(self, decisions: Decisions, rules: Rules) -> Floats:
        if not rules.half_life_seconds:
            return decisions.count.astype(np.float64)
        return decisions.count * 0.5 ** (np.maximum(self.now - decisions.time, 0) / rules.half_life_seconds)

    def _add_rewards(self, rewarded: Rewarded, rules: Rules) -> None:
        weight, after = self._weight(rewarded.of, rules), rewarded.before + rewarded.value
        if not rules.binary:
            self.amounts.add(rewarded.of.row, rewarded.before, after, weight)
        weight *= (after != 0) * 1.0 - (rewarded.before != 0)
        self.counts[:, 1] += np.bincount(rewarded.of.row, weight, len(self.counts))
        self.cells.add_rewards(rewarded.of, rewarded.arrived, weight)
        self.last_reward = max(self.last_reward, float(rewarded.arrived.max()))

    def _coarsen(self, rules: Rules) -> None:
        cells, fitted, delay = self.cells, self.levels.levels, usual_delay(self.cells)
        now = max(self.now, cells.ends[-1])
        levels = np.full(len(cells.starts), np.nan)
        levels[: len(fitted)] = fitted
        closed = max(self.last_reward - _DELAYS_TO_MATURE * delay, now - rules.window)
        levels[cells.ends > closed] = np.nan
        left = cells.coarsen(now, delay, levels)
        left = left[left < len(fitted)]
        if len(left):
            self.levels.levels = np.add.reduceat(fitted, left) / np.diff(left, append=len(fitted))


def _fit(rates: Rates, levels: Levels, window: float) -> Exposure:
    cells, length = rates.cells, len(rates.counts) + 1
    if not rates.last_reward or not len(cells.keys):
        decisions = grown(rates.counts, length)[:, 0]
        return Exposure(decisions, np.zeros(length), decisions)
    bucket, _, row = indices = cells.indices()
    return levels.fit(
        cells, indices, arrivals(cells, bucket, row, rates.now, rates.last_reward, window), length
    )
