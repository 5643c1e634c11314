"""Separates an arm's own rate from what hits all arms alike: the time, the slot, and rewards on their way.

    expected outcome of a cell = trials · rate[arm] · exp(level[bucket] + position[slot] + pace · log share)

`share` is the part of the rewards that should be in by now, and `pace` how far the data bear that out.
Rates have a Gamma prior and are integrated out. The effects (levels, positions, pace) have a normal prior,
and Newton's method finds their mode. How much levels vary is learned too, so that where time makes no
difference they stay equal and cost no information.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.codec import stored
from armwise_policies.models.cells import MOST_BUCKETS, Places

_RATE_SHAPE = 2.0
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
_NEXT = [1, 2, 0]


class Observed(NamedTuple):
    """By cell, but for the last two."""

    trials: Floats
    outcome: Floats
    log_share: Floats
    pace: float
    """Before the data."""
    dispersion: float
    """An outcome's variance over its mean."""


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
        problem = _Problem(places, observed)
        effects = self._start(problem)
        for _ in range(_MOST_STEPS):
            step = problem.step(effects, self.variance)
            effects += step.change / max(1, np.abs(step.change).max())
            self.variance = step.variance
            if step.length < _CLOSE_ENOUGH:
                break
        self.levels, self.positions = effects[: places.buckets], effects[places.buckets : -1]
        self.pace = float(effects[-1])
        return problem.fitted(effects, step)

    def merge(self, left: Ints) -> None:
        """Follow the buckets, of which these are left."""
        if len(left := left[left < len(self.levels)]):
            self.levels = np.add.reduceat(self.levels, left) / np.diff(left, append=len(self.levels))

    def _start(self, problem: "_Problem") -> Floats:
        effects, buckets = problem.prior_mean.copy(), problem.places.buckets
        if known := len(self.levels):
            effects[:known], effects[known:buckets], effects[-1] = self.levels, self.levels[-1], self.pace
        effects[buckets:-1] = grown(self.positions, problem.slots)[: problem.slots]
        return effects


class _Step(NamedTuple):
    change: Floats
    variance: float
    length: float
    """Squared, in standard errors."""
    covariance: Floats
    """Of the effects, after the data."""
    loadings: Floats
    """(arms, effects): how much of each arm's expected outcome each effect bears on."""


class _Problem:
    def __init__(self, places: Places, observed: Observed) -> None:
        self.places, self.observed, self.slots = places, observed, int(places.slot.max()) + 1
        self.size = size = places.buckets + self.slots + 1
        self.trials, outcome = np.maximum(observed.trials, 1e-100), np.maximum(observed.outcome, 0)
        self.prior_shape = _RATE_SHAPE * observed.dispersion
        self.shape = places.by_arm(outcome) + self.prior_shape

        # Three effects bear on each cell: its bucket's level, its slot's position, and the pace.
        self.effect = np.array([places.bucket, places.slot + places.buckets, np.full(len(outcome), size - 1)])
        self.factor = np.ones(self.effect.shape)
        self.factor[2] = observed.log_share
        self.arm_and_effect = (places.arm * size + self.effect).ravel()
        self.pair_of_effects = (self.effect * size + self.effect[_NEXT]).ravel()
        self.totals = np.bincount(self.effect.ravel(), (self.factor * outcome).ravel(), size)
        self._set_prior(np.log(self.shape.sum() / (self.trials.sum() + self.prior_shape * places.arms)))

    def _set_prior(self, log_rate: float) -> None:
        places, slots, count = self.places, np.arange(self.slots), self.places.buckets
        self.prior_mean = np.zeros(self.size)
        self.prior_mean[:count], self.prior_mean[-1] = log_rate, self.observed.pace
        due = np.bincount(places.bucket, self.trials * np.exp(self.observed.log_share), count)
        missing = 1 - (due + 1e-100) / (np.bincount(places.bucket, self.trials, count) + 1e-100)
        self.prior = np.zeros((self.size, self.size))
        self.prior[:count, :count] = _SHARED_VARIANCE + np.diag(_MISFIT_VARIANCE * missing**2)
        self.prior[count:-1, count:-1] = _SLOT_STEP_VARIANCE * np.minimum.outer(slots, slots)
        self.prior[-1, -1] = _PACE_VARIANCE

    def step(self, effects: Floats, variance: float) -> _Step:
        slope, information, loadings = self._derivatives(effects)
        buckets, identity = slice(self.places.buckets), np.eye(self.size)
        correlation = _LEVEL_CORRELATION[buckets, buckets]
        prior = self.prior.copy()
        prior[buckets, buckets] += variance * correlation
        # (prior⁻¹ + information)⁻¹ = shrink · prior, which needs no inverse of a prior that may be singular.
        shrink = lapack.dgesv(identity + prior @ information, identity)[2]
        change = shrink @ (prior @ slope + self.prior_mean - effects)
        pull = information @ change
        precision = (information @ shrink)[buckets, buckets]
        variance, moved = _next_variance(variance, (slope - pull)[buckets], precision, correlation)
        return _Step(change, variance, change @ pull + moved, shrink @ prior, loadings)

    def _derivatives(self, effects: Floats) -> tuple[Floats, Floats, Floats]:
        """Of the log likelihood, with the rates integrated out."""
        size, arms = self.size, self.places.arms
        exposed, rates = self._exposed(effects)
        expected = exposed * rates * self.factor
        loadings: Any = np.bincount(self.arm_and_effect, expected.ravel(), arms * size).reshape(arms, size)
        totals = loadings.sum(axis=0)
        cross = np.bincount(self.pair_of_effects, (expected * self.factor[_NEXT]).ravel(), size * size)
        information = cross.reshape(size, size) + cross.reshape(size, size).T
        information.flat[:: size + 1] = totals
        information[-1, -1] = expected[2] @ self.factor[2]
        scaled = loadings / np.sqrt(self.shape[:, None])
        information -= scaled.T @ scaled
        dispersion = self.observed.dispersion
        return (self.totals - totals) / dispersion, information / dispersion, loadings

    def _exposed(self, effects: Floats) -> tuple[Floats, Floats]:
        """By cell: its trials times its effects, and its arm's rate."""
        exposed = self.trials * np.exp((effects[self.effect] * self.factor).sum(axis=0).clip(-150, 150))
        return exposed, (self.shape / (self.places.by_arm(exposed) + self.prior_shape))[self.places.arm]

    def fitted(self, effects: Floats, step: _Step) -> Fitted:
        position = np.exp(effects[self.effect[1]].clip(-50, 50))
        # A pace near 0 is what is left of the prior when all rewards are in, and must raise no rate.
        pace = np.interp(effects[-1], [0.3, 0.7, 1.5], [0, 0.7, 1.5])
        due = self.trials * position * np.exp(pace * self.observed.log_share)
        exposed, rates = self._exposed(effects)

        # What bears on all arms alike cannot reorder them, so doubt is measured from the arms now in use.
        by_bucket = step.loadings[:, : self.places.buckets]
        totals = by_bucket.sum(axis=1) + 1e-200
        in_use = by_bucket[:, -_NEWEST_BUCKETS:].sum(axis=1) + 1e-3 * totals
        mix = step.loadings / totals[:, None]
        mix -= in_use @ mix / in_use.sum()
        doubt = np.einsum("ij,ij->i", mix @ step.covariance, mix)
        return Fitted(exposed * ((rates @ due) / (rates @ exposed)), position, doubt.clip(0, 1))


def _next_variance(
    variance: float, residual: Floats, precision: Floats, correlation: Floats
) -> tuple[float, float]:
    """One step up the marginal likelihood of the levels' variance, and how long that step is.

    `precision` is that of the levels as the data have them. Variance must show by a standard error to count.
    """
    leverage, spread = precision @ correlation, correlation @ residual
    expected = max((leverage * leverage.T).sum(), 1e-9)
    curvature = max(expected, 2 * spread @ precision @ spread - expected)
    excess = residual @ spread - leverage.trace() - np.sqrt(2 * expected)
    moved = min(max(variance + excess / curvature, 0), _MOST_LEVEL_VARIANCE)
    return float(moved), float(2 * (moved - variance) ** 2 * curvature)
