"""The sizes of numeric rewards, kept so that no scale, sign or offset costs precision."""

from dataclasses import dataclass, field, replace

import numpy as np

from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.codec import stored
from armwise_policies.distributions import Normal
from armwise_policies.models.population import Population, sample_of

_SIZE_SPREAD = 0.3
"""Before any data: arms' mean sizes differ by about this share of a size."""
_BORROWED_REWARDS = 20
"""An arm's own variance counts as much as that of all arms once it has this many rewards."""


@stored("amounts")
@dataclass
class Amounts:
    unit: float = 0.0
    """The largest size so far. Sums are in this unit, so that squares neither overflow nor vanish."""
    origin: float = 0.0
    """The first size, from which the others are measured."""
    lowest: float = 0.0
    highest: float = 0.0
    """Of all totals so far, and 0. These two are not in the unit."""
    sums: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    """By arm: the sum of those distances and of their squares, over the decisions whose total is not 0."""

    @property
    def positive(self) -> bool:
        return self.lowest == 0 < self.highest

    def add(self, rows: Ints, before: Floats, after: Floats, weight: Floats) -> None:
        self.sums = grown(self.sums, rows.max() + 1)
        self.lowest, self.highest = (
            min(self.lowest, float(after.min())),
            max(self.highest, float(after.max())),
        )
        largest = max(self.highest, -self.lowest)
        if largest > self.unit:
            shrink = self.unit / largest
            self.origin = self.origin * shrink if self.unit else after[after != 0][0] / largest
            self.sums *= [shrink, shrink**2]
            self.unit = largest
        if self.unit:
            # A total from before this model began, or under a higher cap, may exceed the unit.
            totals = np.stack([before.clip(-self.unit, self.unit), after])
            old, new = np.where(totals != 0, totals / self.unit - self.origin, 0)
            np.add.at(self.sums, rows, np.stack([new - old, new**2 - old**2], axis=1) * weight[:, None])

    def padded(self, length: int) -> "Amounts":
        return replace(self, unit=self.unit or 1.0, sums=grown(self.sums, length).copy())

    def moments(self, rewards: Floats) -> tuple[Floats, Floats]:
        """By arm, given its number of rewards: their mean, and their sum of squares about it."""
        distance, squares = grown(self.sums, len(rewards)).T
        seen = rewards > 1e-9
        offset = np.where(seen, distance, 0) / np.maximum(rewards, 1e-9)
        return self.origin + offset, np.where(seen, np.maximum(squares - distance * offset, 0), 0)

    def variation(self, rewards: Floats) -> float:
        """The variance of a size within its arm, over the square of the mean size."""
        means, scatter = self.moments(rewards)
        squares = np.abs(rewards) @ means**2 + 1e-200
        return float(np.clip(scatter.sum() / squares + 1 / (1 + np.abs(rewards).sum()) ** 2, 1e-8, 1e3))


class Sizes:
    """Each arm's mean size of a reward that is not 0, in the unit of the amounts."""

    def __init__(self, amounts: Amounts, rewards: Floats, extra: Floats) -> None:
        """`extra` is how many rewards' worth of size each arm owes to its times and slots."""
        means, scatter = amounts.moments(rewards)
        self.rewards, self.means = rewards, means / np.maximum(1 + extra / (rewards + 1e-9), 1e-6)

        # What is typical is averaged over the arms, each with a say that levels off, so the leader has one.
        say = rewards / (rewards + _BORROWED_REWARDS) + 1e-100
        magnitude = np.sqrt(say @ (self.means**2 + scatter / np.maximum(rewards, 1)) / say.sum()) or 1.0
        freedom = np.maximum(rewards - 1, 0)
        # Until rewards have been seen to differ, one may be off by as much as its size.
        shared = scatter.sum() / (freedom.sum() + 1e-9) + magnitude**2 * 0.25 ** freedom.sum()
        self.variances = (scatter + _BORROWED_REWARDS * shared) / (freedom + _BORROWED_REWARDS) + 1e-60
        magnitude = max(magnitude, 1e-30)
        guess = Population(say @ self.means / say.sum(), _SIZE_SPREAD * magnitude)
        means, precisions = sample_of(self.means, rewards / self.variances)
        self.population = Population.learn(means, precisions, guess, doubt=magnitude)

    def posterior(self, rows: Ints, widening: float = 1.0) -> Normal:
        population = self.population._replace(deviation=self.population.deviation * widening)
        return population.posterior(self.means[rows], self.rewards[rows] / self.variances[rows])
