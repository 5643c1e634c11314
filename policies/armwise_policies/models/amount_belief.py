"""What is believed of numeric rewards: the chance of one, times its mean size."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import special

from armwise_policies.arm_table import ArmTable
from armwise_policies.arrays import Floats, Ints
from armwise_policies.distributions import Normal
from armwise_policies.models.amounts import Amounts, Sizes
from armwise_policies.models.belief import Belief, Seen
from armwise_policies.models.exposure import Exposure
from armwise_policies.models.population import log_odds
from armwise_policies.models.priors import Priors

_WEAKENING = 4
"""For results, the prior that the arms' sizes share is made this many times wider."""


class AmountBelief(Belief):
    def __init__(self, table: ArmTable, seen: Seen, fit: Callable[[], Exposure], amounts: Amounts) -> None:
        super().__init__(table, seen, fit)
        self._amounts, self.unit = amounts, amounts.unit

    @property
    def _range(self) -> tuple[float, float]:
        return 0 if self._amounts.positive else -np.inf, np.inf

    def _totals(self, rows: Ints) -> Floats:
        return (self._seen.rewards[rows] * self._amounts.origin + self._amounts.sums[rows, 0]) * self.unit

    def _posterior(self, rows: Ints, priors: Priors) -> Normal:
        (decisions, rewards), (typical, weight) = self._evidence.of(rows), self._weak_prior
        rates = (rewards + weight * typical) / (decisions + weight)
        chance = Normal(rates, np.sqrt(rates * (1 - rates) / (decisions + weight + 1)))
        return self._product(chance, self._sizes.posterior(rows, _WEAKENING), rows, priors)

    def _pooled(self, rows: Ints, priors: Priors) -> Normal:
        """As a logarithm if no reward has been negative, and otherwise in `unit`s."""
        odds = log_odds(self._population, *self._current_evidence.of(rows))
        rates = special.expit(odds.mean)
        chance = Normal(rates, rates * (1 - rates) * odds.deviation)
        value = self._product(chance, self._sizes.posterior(rows), rows, priors)
        return _logarithm(value) if self._amounts.positive else value

    def _product(self, chance: Normal, size: Normal, rows: Ints, priors: Priors) -> Normal:
        """Var(c·s) = E[c]²·Var(s) + Var(c)·E[s²], joined with the arms' own priors."""
        if self.always_rewarded:
            chance = Normal(np.ones(len(rows)), np.zeros(len(rows)))
        second_moment = size.mean**2 + size.deviation**2
        variance = (chance.mean * size.deviation) ** 2 + chance.deviation**2 * second_moment
        return priors.joined(chance.mean * size.mean, variance, self._evidence.decisions[rows], self.unit)

    @cached_property
    def _sizes(self) -> Sizes:
        return Sizes(self._amounts, self._seen.rewards, self._exposure.extra_sizes)


def _logarithm(value: Normal) -> Normal:
    """The log-normal of the same relative variance. An amount that looks low may well be much higher."""
    mean = np.maximum(value.mean, 0.1 * value.deviation)
    return Normal(np.log(mean), np.sqrt(np.log1p((value.deviation / mean) ** 2)))
