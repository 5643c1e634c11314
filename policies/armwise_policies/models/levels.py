"""Separates an arm's own rate from what hits all arms alike: the time, the slot, and rewards on their way.

Those effects, which `likelihood.py` defines, have a normal prior, and Newton's method finds their mode. How
much levels vary is learned too, so that where time makes no difference they stay equal and cost no
information.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.codec import stored
from armwise_policies.models.cells import MOST_BUCKETS, Places
from armwise_policies.models.likelihood import Derivatives, Likelihood, Observed

_PACE_VARIANCE = 0.25
_MISFIT_VARIANCE = 0.1
"""Of the level of a bucket whose rewards are all still to come: no curve of delays is exact."""
_SLOT_STEP_VARIANCE = 0.5
_SHARED_VARIANCE, _MOST_LEVEL_VARIANCE = 4.0, 2.0
_NEWEST_BUCKETS = 8
_MOST_STEPS = 12
_CLOSE_ENOUGH = 4.0
"""Newton's method squares the error, so after a step this short next to none is left."""

_APART = np.abs(np.subtract.outer(np.arange(MOST_BUCKETS), np.arange(MOST_BUCKETS)))
_LEVEL_CORRELATION = np.exp(-_APART / 5)


class Fitted(NamedTuple):
    trials: Floats
    """By cell: how many trials its outcome so far stands for, were all in the top slot at the mean level."""
    position: Floats
    """By cell: what its slot multiplies the outcome by."""
    doubt: Floats
    """By arm: the variance of the logarithm of its trials."""


@stored("levels")
@dataclass
class Levels:
    """The effects as last fitted, from which the next fit starts."""

    levels: Floats = field(default_factory=lambda: np.zeros(0))
    positions: Floats = field(default_factory=lambda: np.zeros(0))
    pace: float = 0.0
    variance: float = 0.0

    def fit(self, places: Places, observed: Observed) -> Fitted:
        likelihood = Likelihood(places, observed)
        prior = _Prior.of(likelihood)
        effects = self._start(prior, likelihood.slots)
        for _ in range(_MOST_STEPS):
            derivatives = likelihood.derivatives(effects)
            step = prior.step(effects, derivatives, self.variance)
            effects += step.change / max(1, np.abs(step.change).max())
            self.variance = step.variance
            if step.length < _CLOSE_ENOUGH:
                break
        self.levels, self.positions = effects[: places.buckets], effects[places.buckets : -1]
        self.pace = float(effects[-1])
        position = np.exp(self.positions[places.slot].clip(-50, 50))
        doubt = _doubt(derivatives.loadings, step.covariance, places.buckets)
        return Fitted(_trials(likelihood, effects, position), position, doubt)

    def merge(self, left: Ints) -> None:
        """Follow the buckets, of which these are left."""
        if len(left := left[left < len(self.levels)]):
            self.levels = np.add.reduceat(self.levels, left) / np.diff(left, append=len(self.levels))

    def _start(self, prior: "_Prior", slots: int) -> Floats:
        effects, buckets = prior.mean.copy(), prior.buckets
        if known := len(self.levels):
            effects[:known], effects[known:buckets], effects[-1] = self.levels, self.levels[-1], self.pace
        effects[buckets:-1] = grown(self.positions, slots)[:slots]
        return effects


class _Step(NamedTuple):
    change: Floats
    variance: float
    length: float
    """Squared, in standard errors."""
    covariance: Floats
    """Of the effects, after the data."""


class _Prior(NamedTuple):
    """Of the effects. The variation of the levels over time is added at each step, as it is learned."""

    mean: Floats
    covariance: Floats
    buckets: int

    @classmethod
    def of(cls, likelihood: Likelihood) -> "_Prior":
        """Levels share the overall rate, and positions are a random walk down from the top slot."""
        places, observed, trials = likelihood.places, likelihood.observed, likelihood.trials
        slots, count = np.arange(likelihood.slots), places.buckets
        mean, covariance = np.zeros(likelihood.size), np.zeros((likelihood.size, likelihood.size))
        mean[:count], mean[-1] = np.log(likelihood.overall_rate), observed.pace
        due = np.bincount(places.bucket, trials * np.exp(observed.log_share), count)
        missing = 1 - (due + 1e-100) / (np.bincount(places.bucket, trials, count) + 1e-100)
        covariance[:count, :count] = _SHARED_VARIANCE + np.diag(_MISFIT_VARIANCE * missing**2)
        covariance[count:-1, count:-1] = _SLOT_STEP_VARIANCE * np.minimum.outer(slots, slots)
        covariance[-1, -1] = _PACE_VARIANCE
        return cls(mean, covariance, count)

    def step(self, effects: Floats, derivatives: Derivatives, variance: float) -> _Step:
        """One step of Newton's method for the effects, and one for the variance of the levels."""
        slope, information, _ = derivatives
        levels, identity = (slice(self.buckets),) * 2, np.eye(len(effects))
        prior = self.covariance.copy()
        prior[levels] += variance * _LEVEL_CORRELATION[levels]
        # (prior⁻¹ + information)⁻¹ = shrink · prior, which needs no inverse of a prior that may be singular.
        shrink = lapack.dgesv(identity + prior @ information, identity)[2]
        change = shrink @ (prior @ slope + self.mean - effects)
        pull = information @ change
        residual, precision = (slope - pull)[: self.buckets], (information @ shrink)[levels]
        variance, moved = _next_variance(variance, residual, precision, _LEVEL_CORRELATION[levels])
        return _Step(change, variance, change @ pull + moved, shrink @ prior)


def _next_variance(
    variance: float, residual: Floats, precision: Floats, correlation: Floats
) -> tuple[float, float]:
    """One step up the marginal likelihood of the levels' variance, and how long that step is.

    With P the precision of the levels as the data have them, C their correlation and r the slope left at the
    mode, twice its slope is r'Cr − tr(PC), and twice its expected curvature is tr(PCPC). Variance must show
    by a standard error to count.
    """
    leverage, spread = precision @ correlation, correlation @ residual
    expected = max((leverage * leverage.T).sum(), 1e-9)
    curvature = max(expected, 2 * spread @ precision @ spread - expected)
    excess = residual @ spread - leverage.trace() - np.sqrt(2 * expected)
    moved = min(max(variance + excess / curvature, 0), _MOST_LEVEL_VARIANCE)
    return float(moved), float(2 * (moved - variance) ** 2 * curvature)


def _trials(likelihood: Likelihood, effects: Floats, position: Floats) -> Floats:
    """Rates and levels share a free scale. This pins it, so that the levels average 1."""
    # A pace near 0 is what is left of the prior when all rewards are in, and must raise no rate.
    pace = np.interp(effects[-1], [0.3, 0.7, 1.5], [0, 0.7, 1.5])
    due = likelihood.trials * position * np.exp(pace * likelihood.observed.log_share)
    exposure, rates = likelihood.expected(effects)
    return exposure * ((rates @ due) / (rates @ exposure))


def _doubt(loadings: Floats, covariance: Floats, buckets: int) -> Floats:
    """The variance of each arm's own mix of the effects.

    What bears on all arms alike cannot reorder them, so the mix is measured from that of the arms in use.
    """
    by_bucket = loadings[:, :buckets]
    totals = by_bucket.sum(axis=1) + 1e-200
    in_use = by_bucket[:, -_NEWEST_BUCKETS:].sum(axis=1) + 1e-3 * totals
    mix = loadings / totals[:, None]
    mix -= in_use @ mix / in_use.sum()
    doubt: Floats = np.einsum("ij,ij->i", mix @ covariance, mix)
    return doubt.clip(0, 1)
