"""Each arm's reward per decision: the evidence that every experiment keeps."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from armwise_policies.arm_table import ArmTable
from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.codec import stored
from armwise_policies.events import Decisions, Events, Rewarded
from armwise_policies.knowledge import Knowledge, Model
from armwise_policies.models.amount_belief import AmountBelief
from armwise_policies.models.amounts import Amounts
from armwise_policies.models.belief import Belief, Seen
from armwise_policies.models.cells import REWARDS, SHOWN, SIZED, Cells
from armwise_policies.models.delays import Clock, arrivals, usual_delay
from armwise_policies.models.exposure import Exposure, exposure_of_chances, with_sizes
from armwise_policies.models.levels import Levels
from armwise_policies.rules import Rules

_DECISIONS, _REWARDED, _WITNESSED = range(3)
_DELAYS_TO_MATURE = 8
_MOST_IDLE_ARMS = 200


@stored("rates")
@dataclass
class Rates(Model):
    """All evidence fades by the time of its decision, so a late reward weighs what a prompt one does."""

    clock: Clock = field(default_factory=Clock)
    counts: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    """By arm: the columns of `Seen`."""
    banked: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    """By arm: the `decisions` and `placed` of its exposure that no cell holds any longer."""
    amounts: Amounts = field(default_factory=Amounts)
    cells: Cells = field(default_factory=Cells)
    levels: Levels = field(default_factory=Levels)
    size_levels: Levels = field(default_factory=Levels)
    slates: bool = False
    keep_fitted: bool = False
    """Set by a policy that reads the fit after every fold. Otherwise it is made when asked for."""
    exposure: Floats | None = None
    """The fit, if it is kept up: the arrays of an `Exposure`, so that every replica has the same."""

    def fold(self, events: Events, arms: ArmTable, rules: Rules) -> None:
        self.counts = grown(self.counts, len(arms))
        self._advance(events.now, rules)
        if decided := events.decided:
            weight = self._weight(decided, rules)
            self.counts[:, _DECISIONS] += np.bincount(decided.row, weight, len(arms))
            self.cells.add_decisions(decided, weight)
            self.slates |= bool(decided.slot.any())
        for rewarded in events.rewarded:
            self._add_rewards(rewarded, rules)
        if crowded := self.cells.crowded:
            self._coarsen(rules)
        self.exposure = np.array(self._fit(rules)) if self.keep_fitted or self.slates else None
        if crowded and len(arms) > _MOST_IDLE_ARMS:
            self._bank_idle_arms(rules)

    def forget(self, rows: Ints) -> None:
        for sums in (self.counts, self.banked, self.amounts.sums):
            sums[rows[rows < len(sums)]] = 0
        self.cells.forget(rows)

    def belief(self, knowledge: Knowledge, rules: Rules) -> Belief:
        length, fit = len(knowledge.arms) + 1, self._fit_on_demand(rules)
        decisions, rewards, witnessed = np.maximum(grown(self.counts, length).T, 0)
        seen = Seen(fit().placed if self.slates else decisions, rewards, witnessed)
        if rules.binary:
            return Belief(knowledge.arms.copy(), seen, fit)
        return AmountBelief(knowledge.arms.copy(), seen, fit, self.amounts.padded(length))

    def _fit_on_demand(self, rules: Rules) -> Callable[[], Exposure]:
        """The fit as of now, whatever is folded before it is asked for."""
        if self.exposure is not None:
            return partial(Exposure, *self.exposure)
        return partial(self._copy()._fit, rules)

    def _copy(self) -> "Rates":
        """Of all that a fold changes in place. It is several times quicker than `deepcopy`."""
        parts = {
            name: copy(getattr(self, name)) for name in ("clock", "counts", "banked", "levels", "size_levels")
        }
        cells = replace(self.cells, sums=self.cells.sums.copy())
        return Rates(cells=cells, amounts=self.amounts.padded(0), **parts)

    def _advance(self, now: float, rules: Rules) -> None:
        if rules.half_life_seconds and now > self.clock.now:
            left = 0.5 ** ((now - self.clock.now) / rules.half_life_seconds)
            for sums in (self.counts, self.banked, self.amounts.sums, self.cells.sums):
                sums *= left
        self.clock.now = max(self.clock.now, now)

    def _weight(self, decisions: Decisions, rules: Rules) -> Floats:
        if not rules.half_life_seconds:
            return decisions.count.astype(np.float64)
        age = np.maximum(self.clock.now - decisions.time, 0)
        return decisions.count * 0.5 ** (age / rules.half_life_seconds)

    def _add_rewards(self, rewarded: Rewarded, rules: Rules) -> None:
        before, after = rewarded.before, rewarded.before + rewarded.value
        weight, delay = self._weight(rewarded.of, rules), rewarded.arrived - rewarded.of.time
        gained = weight * ((after != 0) * 1.0 - (before != 0))
        self.counts[:, _REWARDED] += np.bincount(rewarded.of.row, gained, len(self.counts))
        self.counts[:, _WITNESSED] += gained.sum()
        self.cells.add_rewards(rewarded.of, delay, gained)
        if not rules.binary:
            self.amounts.add(rewarded.of.row, before, after, weight)
            self.cells.add_sizes(rewarded.of, gained, weight * (np.abs(after) - np.abs(before)))
        self.clock.last_reward = max(self.clock.last_reward, float(rewarded.arrived.max()))
        self.clock.longest_delay = max(self.clock.longest_delay, float(delay.max()))

    def _final_before(self, rules: Rules) -> float:
        """The time before which decisions have had next to all their rewards."""
        matured = self.clock.last_reward - _DELAYS_TO_MATURE * usual_delay(self.cells)
        return max(matured, self.clock.now - rules.window)

    def _coarsen(self, rules: Rules) -> None:
        cells = self.cells
        left = cells.worth_keeping(self.clock.now, usual_delay(cells))
        mature = cells.ends.searchsorted(self._final_before(rules))
        cells.merge(left, {SHOWN: self.levels.levels[:mature], SIZED: self.size_levels.levels[:mature]})
        self.levels.merge(left)
        self.size_levels.merge(left)

    def _bank_idle_arms(self, rules: Rules) -> None:
        """Take arms that have long left out of the fit, so that its cost follows the arms in use."""
        halfway = self.cells.starts[len(self.cells.starts) // 2]
        idle = self.cells.idle_since(min(halfway, self._final_before(rules)))
        if len(idle) > _MOST_IDLE_ARMS:
            decisions = self.counts[:, _DECISIONS]
            exposure = (
                Exposure.plain(decisions, decisions) if self.exposure is None else Exposure(*self.exposure)
            )
            self.banked = grown(self.banked, len(self.counts))
            self.banked[idle] = np.array([exposure.decisions[idle], exposure.placed[idle]]).T
            self.cells.forget(idle)

    def _fit(self, rules: Rules) -> Exposure:
        """With one more row than there are arms."""
        cells, length = self.cells, len(self.counts) + 1
        whole = np.array(Exposure.plain(*grown(self.banked, length).T))
        places = cells.places()
        if cells.sums[REWARDS].sum() < 1e-6:
            shown = places.by_arm(cells.sums[SHOWN])
            fitted = Exposure.plain(shown, shown)
        else:
            fitted = exposure_of_chances(
                cells, places, arrivals(cells, places, self.clock, rules.window), self.levels
            )
            if len(cells.sums) > SIZED:
                fitted = with_sizes(
                    fitted, cells, places, self.amounts.variation(self.counts[:, _REWARDED]), self.size_levels
                )
        whole[:, places.rows] += fitted
        return Exposure(*whole)
