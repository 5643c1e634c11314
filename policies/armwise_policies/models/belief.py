"""What is believed of each arm's chance of a reward, at one moment. `amount_belief.py` adds their sizes."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from armwise_policies.arm_table import ArmTable
from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats, Ints
from armwise_policies.distributions import Beta, Normal
from armwise_policies.models.exposure import Evidence, Exposure
from armwise_policies.models.population import Population, log_odds, population_of_log_odds, sample_of
from armwise_policies.models.priors import Priors

_WIDE = 2.0
"""The deviation in log odds of a prior that says next to nothing."""
_UNSEEN_TAIL = 0.6
"""By this share an interval reaches up further while all of an arm's rewards are still on their way."""


class Seen(NamedTuple):
    """By row of the arm table, and then a row of zeros, which is where an unseen arm's row of -1 points."""

    decisions: Floats
    rewards: Floats
    """The decisions with a reward that is not 0."""
    witnessed: Floats
    """The same, of any arm, since this one came."""


class Counts(NamedTuple):
    """As a textbook has them: each decision counts at once. An arm's own prior is included."""

    decisions: Floats
    total: Floats


class Estimates(NamedTuple):
    mean: Floats
    low: Floats
    high: Floats
    probability_best: Floats


class Belief:
    """The posterior as it stands, never narrowed. Later folds leave it alone; unseen arms get the prior."""

    unit = 1.0
    """The size of the largest reward."""

    def __init__(self, table: ArmTable, seen: Seen, fit: Callable[[], Exposure]) -> None:
        """`fit` is costly, and is called only if a posterior is asked for."""
        self._table, self._seen, self._fit = table, seen, fit
        self.decisions = float(seen.decisions.sum())

    @cached_property
    def always_rewarded(self) -> bool:
        """Whether no reward is missing but for those that may be on their way, as with seconds read."""
        due, rewards = self._exposure.decisions, self._seen.rewards
        pending = np.abs(self._seen.decisions - due)
        # Three standard errors, and a curve of delays that is off by 30%.
        plausible = due - rewards <= 0.5 + 3 * np.sqrt(pending) + 0.3 * pending
        return bool(rewards.sum() >= max(10, 0.8 * due.sum()) and plausible.all())

    def counts(self, arms: Sequence[Arm]) -> Counts:
        rows, (mean, weight) = self._table.find(arms), Priors.of(arms, self._table)
        return Counts(self._seen.decisions[rows] + weight, self._totals(rows) + mean * weight)

    def experience(self, arms: Sequence[Arm]) -> tuple[Floats, Floats]:
        """How many rewards each arm has had, and how many all arms have had since it came."""
        rows = self._table.find(arms)
        return self._seen.rewards[rows], self._seen.witnessed[rows]

    def summary(self) -> tuple[Evidence, Floats]:
        """By row of the arm table: the evidence on the chance of a reward, and the mean size of one."""
        rows = np.arange(len(self._table))
        return self._current_evidence.of(rows), self._totals(rows) / self._seen.rewards[rows].clip(1e-9)

    def posterior(self, arms: Sequence[Arm]) -> Beta | Normal:
        """In `unit`s, under a prior so weak that each arm's own data speak."""
        return self._posterior(self._table.find(arms), Priors.of(arms, self._table))

    def pooled(self, arms: Sequence[Arm]) -> Normal:
        """Under the prior that the other arms have taught, on a scale on which it is about normal."""
        return self._pooled(self._table.find(arms), Priors.of(arms, self._table))

    def draws(self, arms: Sequence[Arm], size: int, rng: np.random.Generator) -> Floats:
        """(arms, size): draws of each arm's expected reward."""
        return self.posterior(arms).draws(size, rng) * self.unit

    def estimates(self, arms: Sequence[Arm]) -> Estimates:
        """What results report: the mean, its 95% interval, and the probability of being best of these."""
        rows = self._table.find(arms)
        posterior = self._posterior(rows, Priors.of(arms, self._table))
        mean = self.unit * posterior.mean
        low, high = (self.unit * posterior.quantile(level) for level in (0.025, 0.975))
        least, most = self._range
        if least == 0:
            # The slowest rewards are the last to be seen, so more may be on their way than it seems.
            waiting = 1 - (self._exposure.decisions[rows] + 1e-9) / (self._exposure.placed[rows] + 1e-9)
            high = high * (1 + _UNSEEN_TAIL * waiting.clip(0, 1))
        low, high = np.minimum(low.clip(min=least), mean), np.maximum(high.clip(max=most), mean)
        return Estimates(mean, low, high, posterior.probability_best())

    @property
    def _range(self) -> tuple[float, float]:
        return 0, 1

    def _totals(self, rows: Ints) -> Floats:
        return self._seen.rewards[rows]

    def _posterior(self, rows: Ints, priors: Priors) -> Beta | Normal:
        decisions, rewards = self._evidence.of(rows)
        own, (typical, weak) = priors.trusted(decisions, rewards), self._weak_prior
        weight = np.where(own.weight > 0, own.weight, weak)
        alpha = np.where(own.weight > 0, own.mean, typical) * weight
        return Beta(np.maximum(alpha + rewards, 0.01), np.maximum(weight - alpha + decisions - rewards, 0.01))

    def _pooled(self, rows: Ints, priors: Priors) -> Normal:
        """In log odds. An arm's own prior counts as data, in place of what the others have taught."""
        decisions, rewards = self._current_evidence.of(rows)
        if not priors.weight.any():
            return log_odds(self._population, decisions, rewards)
        mean, weight = priors.trusted(decisions, rewards)
        deviation = np.where(weight > 0, _WIDE, self._population.deviation)
        return log_odds(self._population, decisions + weight, rewards + mean * weight, deviation, steps=4)

    @property
    def _weak_prior(self) -> tuple[float, float]:
        """The mean and the weight of a Beta at the typical rate, which is worth half a reward at most."""
        if not self.decisions:
            return 0.5, 2
        typical, deviation = special.expit(self._population.mean), max(self._population.deviation, 1)
        return typical, max(0.5 / (typical * (1 - typical) * deviation**2), 1)

    @cached_property
    def _exposure(self) -> Exposure:
        return self._fit()

    @cached_property
    def _evidence(self) -> Evidence:
        return self._exposure.evidence(self._seen.rewards)

    @cached_property
    def _current_evidence(self) -> Evidence:
        outdated = self._exposure.outdated_decisions.any()
        return self._exposure.current_evidence(self._seen.rewards) if outdated else self._evidence

    @cached_property
    def _population(self) -> Population:
        return population_of_log_odds(*sample_of(*self._evidence))
