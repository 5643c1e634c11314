"""Each arm's reward per decision."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from armwise_policies.arm_table import ArmTable
from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.codec import stored
from armwise_policies.events import Events
from armwise_policies.knowledge import Knowledge, Model
from armwise_policies.rules import Rules


class Estimates(NamedTuple):
    mean: Floats
    low: Floats
    high: Floats
    probability_best: Floats


@dataclass(frozen=True)
class Belief:
    """The posterior as it stands, never narrowed. Later folds leave it alone; unseen arms get the prior."""

    table: ArmTable
    sums: Floats

    def draws(self, arms: Sequence[Arm], size: int, rng: np.random.Generator) -> Floats:
        """(arms, size): draws of each arm's expected reward."""
        decisions, total, squares = self.sums[self.table.find(arms)].T[:, :, None]
        return rng.normal(
            (total + 0.5) / (decisions + 1), np.sqrt(squares + 1) / (decisions + 1), (len(arms), size)
        )

    def estimates(self, arms: Sequence[Arm]) -> Estimates:
        """What results report: the mean, its 95% interval, and the probability of being best of these."""
        draws = self.draws(arms, 1024, np.random.default_rng(0))
        low, high = np.quantile(draws, [0.025, 0.975], axis=1)
        best = np.bincount(draws.argmax(axis=0), minlength=len(arms)) / draws.shape[1]
        return Estimates(draws.mean(axis=1), low, high, best)


@stored("rates")
@dataclass
class Rates(Model):
    sums: Floats = field(default_factory=lambda: np.zeros((0, 3)))

    def fold(self, events: Events, arms: ArmTable, rules: Rules) -> None:
        self.sums = grown(self.sums, len(arms))
        if decided := events.decided:
            self.sums[:, 0] += np.bincount(decided.row, decided.count, len(arms))
        for rewarded in events.rewarded:
            for power in (1, 2):
                self.sums[:, power] += np.bincount(
                    rewarded.of.row, rewarded.of.count * rewarded.value**power, len(arms)
                )

    def forget(self, rows: Ints) -> None:
        self.sums[rows] = 0

    def belief(self, knowledge: Knowledge, rules: Rules) -> Belief:
        return Belief(knowledge.arms.copy(), np.vstack([grown(self.sums, len(knowledge.arms)), np.zeros(3)]))
