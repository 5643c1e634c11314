"""What is believed of each arm's expected reward, at one moment."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from armwise_policies.arm_table import ArmTable
from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats, Ints
from armwise_policies.distributions import Beta, Normal
from armwise_policies.fields import MAX_LIVE_ARMS
from armwise_policies.models.amounts import Amounts, Sizes
from armwise_policies.models.exposure import Exposure
from armwise_policies.models.population import Population, log_odds, population_of_log_odds, sample_of

_WIDE = 2.0
"""The deviation in log odds of a prior that says next to nothing."""
_UNSEEN_TAIL = 0.6
_CONFLICT = 16.0
"""A user's prior keeps its full weight until the data are 4 standard errors from it."""


class Estimates(NamedTuple):
    mean: Floats
    low: Floats
    high: Floats
    probability_best: Floats


class Counts(NamedTuple):
    """As a textbook has them: each decision counts at once. An arm's own prior is included."""

    decisions: Floats
    total: Floats


class Belief:
    """The posterior as it stands, never narrowed. Later folds leave it alone; unseen arms get the prior.

    Its arrays have a last row of zeros, which is where an unseen arm's row of -1 points.
    """

    def __init__(
        self,
        table: ArmTable,
        decisions: Floats,
        rewards: Floats,
        witnessed: Floats,
        amounts: Amounts | None,
        fit: Callable[[], Floats],
    ) -> None:
        self._table, self._decisions, self._rewards, self._amounts = table, decisions, rewards, amounts
        self._witnessed, self._fit = witnessed, fit
        self.unit = amounts.unit if amounts else 1.0
        self.decisions = float(decisions.sum())

    def draws(self, arms: Sequence[Arm], size: int, rng: np.random.Generator) -> Floats:
        """(arms, size): draws of each arm's expected reward."""
        return self.posterior(arms).draws(size, rng) * self.unit

    def estimates(self, arms: Sequence[Arm]) -> Estimates:
        """What results report: the mean, its 95% interval, and the probability of being best of these."""
        posterior = self.posterior(arms)
        mean, low, high = (
            self.unit * values
            for values in (posterior.mean, posterior.quantile(0.025), posterior.quantile(0.975))
        )
        if not self._amounts or self._amounts.positive:
            # The slowest rewards are the last to be seen, so more may be on their way than it seems.
            rows = self._table.find(arms)
            waiting = 1 - (self._exposure.decisions[rows] + 1e-9) / (self._exposure.placed[rows] + 1e-9)
            high = np.minimum(high * (1 + _UNSEEN_TAIL * waiting.clip(0, 1)), np.inf if self._amounts else 1)
            low = np.maximum(low, 0)
        return Estimates(mean, np.minimum(low, mean), np.maximum(high, mean), posterior.probability_best())

    def counts(self, arms: Sequence[Arm]) -> Counts:
        rows, (mean, weight) = self._table.find(arms), self._priors(arms)
        total = self._rewards[rows]
        if self._amounts:
            total = (total * self._amounts.origin + self._amounts.sums[rows, 0]) * self.unit
        return Counts(self._decisions[rows] + weight, total + mean * weight)

    def experience(self, arms: Sequence[Arm]) -> tuple[Floats, Floats]:
        """How many rewards each arm has had, and how many all arms have had since it came."""
        rows = self._table.find(arms)
        return self._rewards[rows], self._witnessed[rows]

    def posterior(self, arms: Sequence[Arm]) -> Beta | Normal:
        """In `unit`s, under a prior so weak that each arm's own data speak."""
        rows, priors = self._table.find(arms), self._priors(arms)
        decisions, rewards = self._evidence[:, rows]
        typical, deviation = special.expit(self._population.mean), max(self._population.deviation, 1)
        weight = max(0.5 / (typical * (1 - typical) * deviation**2), 1)
        if not self.decisions:
            typical, weight = 0.5, 2
        if self._amounts:
            rates = (rewards + weight * typical) / (decisions + weight)
            chance = Normal(rates, np.sqrt(rates * (1 - rates) / (decisions + weight + 1)))
            return self._times_size(chance, self._sizes.posterior(rows, widening=4), rows, priors)
        mean, own_weight = _trusted(priors, decisions, rewards)
        weights = np.where(own_weight > 0, own_weight, weight)
        alpha = np.where(own_weight > 0, mean, typical) * weights
        return Beta(
            np.maximum(alpha + rewards, 0.01), np.maximum(weights - alpha + decisions - rewards, 0.01)
        )

    def pooled(self, arms: Sequence[Arm]) -> Normal:
        """Under the prior that the other arms have taught, on a scale on which it is about normal.

        That is log odds if binary, the logarithm if no reward has been negative, and otherwise `unit`s.
        """
        rows, priors = self._table.find(arms), self._priors(arms)
        decisions, rewards = self._current_evidence[:, rows]
        if self._amounts:
            odds = log_odds(self._population, decisions, rewards)
            rates = special.expit(odds.mean)
            chance = Normal(rates, rates * (1 - rates) * odds.deviation)
            value = self._times_size(chance, self._sizes.posterior(rows), rows, priors)
            return _logarithm(value) if self._amounts.positive else value
        if not priors[1].any():
            return log_odds(self._population, decisions, rewards)
        mean, weight = _trusted(priors, decisions, rewards)
        deviation = np.where(weight > 0, _WIDE, self._population.deviation)
        return log_odds(self._population, decisions + weight, rewards + mean * weight, deviation, steps=4)

    @cached_property
    def _exposure(self) -> Exposure:
        return Exposure(*self._fit())

    @cached_property
    def _evidence(self) -> Floats:
        return _doubted(self._exposure.decisions, self._rewards, self._exposure.doubt)

    @cached_property
    def _current_evidence(self) -> Floats:
        """Without what came before an arm's rate clearly rose."""
        exposure = self._exposure
        if not exposure.outdated_decisions.any():
            return self._evidence
        rewards = np.maximum(self._rewards - exposure.outdated_rewards, 0)
        return _doubted(exposure.decisions - exposure.outdated_decisions, rewards, exposure.doubt)

    @cached_property
    def _always_rewarded(self) -> bool:
        """Whether no reward is missing but for those that may be on their way, as with seconds read."""
        due, rewards = self._exposure.decisions, self._rewards
        pending = np.abs(self._decisions - due)
        plausible = due - rewards <= 0.5 + 3 * np.sqrt(pending) + 0.3 * pending
        return bool(rewards.sum() >= max(10, 0.8 * due.sum()) and plausible.all())

    @cached_property
    def _population(self) -> Population:
        return population_of_log_odds(*sample_of(self._evidence))

    @cached_property
    def _sizes(self) -> Sizes:
        assert self._amounts
        return Sizes(self._amounts, self._rewards, self._exposure.extra_sizes)

    def _times_size(self, chance: Normal, size: Normal, rows: Ints, priors: Floats) -> Normal:
        """The chance of a reward times its size, joined with the arms' own priors."""
        if self._always_rewarded:
            chance = Normal(np.ones(len(rows)), np.zeros(len(rows)))
        mean = chance.mean * size.mean
        second_moment = size.mean**2 + size.deviation**2
        variance = (chance.mean * size.deviation) ** 2 + chance.deviation**2 * second_moment
        if priors[1].any():
            gap = priors[0].clip(-1e30 * self.unit, 1e30 * self.unit) / self.unit - mean
            decisions = self._evidence[0, rows]
            weight = (
                priors[1] / np.maximum(gap**2 / (variance + 1e-200) * (decisions > 1) / _CONFLICT, 1) ** 2
            )
            say = weight / (weight + decisions + 1e-100)
            mean, variance = mean + say * gap, variance * (decisions + 1) / (decisions + 1 + weight)
        return Normal(mean, np.sqrt(variance))

    def _priors(self, arms: Sequence[Arm]) -> Floats:
        """(2, arms): the mean and the weight of each arm's own prior. 0 for one without."""
        priors, described = np.zeros((2, len(arms))), self._table.descriptions
        for place, arm in enumerate(arms):
            if arm.prior:
                priors[:, place] = arm.prior.mean, arm.prior.weight
            elif described and arm.features is None and '"prior"' in described.get(arm.id, ""):
                priors[:, place] = _described_prior(described[arm.id])
        return priors


def _doubted(decisions: Floats, rewards: Floats, doubt: Floats) -> Floats:
    """Decisions and rewards, both cut down until the rate's relative variance has grown by `doubt`."""
    decisions = np.maximum(decisions, rewards)
    missed = (decisions - rewards + 1) / (decisions + 1)
    return np.array([decisions, rewards]) / (1 + doubt * rewards / np.maximum(missed, np.sqrt(doubt)))


def _logarithm(value: Normal) -> Normal:
    """The log-normal of the same relative variance. An amount that looks low may well be much higher."""
    mean = np.maximum(value.mean, 0.1 * value.deviation)
    return Normal(np.log(mean), np.sqrt(np.log1p((value.deviation / mean) ** 2)))


@lru_cache(MAX_LIVE_ARMS)
def _described_prior(description: str) -> tuple[float, float]:
    prior = Arm.model_validate_json(description).prior
    return (prior.mean, prior.weight) if prior else (0, 0)


def _trusted(priors: Floats, decisions: Floats, rewards: Floats) -> tuple[Floats, Floats]:
    """Priors for a rate, with the weight cut where the data refute them, however great it was."""
    mean, weight = priors
    rates = (rewards + mean) / (decisions + 1)
    inner = mean.clip(1e-9, 1 - 1e-9)
    deviance = 2 * decisions * (special.rel_entr(rates, inner) + special.rel_entr(1 - rates, 1 - inner))
    conflict = deviance * weight / (weight + decisions + 1e-100) / _CONFLICT
    return mean, np.where(conflict > 1, np.minimum(weight, decisions) / np.maximum(conflict, 1), weight)
