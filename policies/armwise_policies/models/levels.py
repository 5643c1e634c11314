"""Separates an arm's own rate from what hits all arms alike: the time, the slot, and rewards on their way.

    expected rewards of a cell = shown · rate[arm] · exp(level[bucket] + position[slot] + pace · log share)

`share` is the part of the rewards that should be in by now, and `pace` how far the data bear that out.
Rates have a Gamma prior and are integrated out. The effects (levels, positions, pace) have a normal prior,
and Newton's method finds their mode. How much levels vary is learned too, so that where time makes no
difference they stay at 0 and cost no information.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.codec import stored
from armwise_policies.models.cells import MOST_BUCKETS, REWARDS, SHOWN, Cells
from armwise_policies.models.delays import Arrivals

_RATE_SHAPE = 2.0
_PACE, _PACE_VARIANCE = 0.8, 0.25
_MISFIT_VARIANCE = 0.1
"""Of the level of a bucket whose rewards are all still to come: no curve of delays is exact."""
_SLOT_STEP_VARIANCE = 0.5
_MOST_LEVEL_VARIANCE = 2.0
_MOST_STEPS = 12
_CLOSE_ENOUGH = 4.0
"""Newton's method squares the error, so after a step this short next to none is left."""

_APART = np.abs(np.subtract.outer(np.arange(MOST_BUCKETS), np.arange(MOST_BUCKETS)))
_LEVEL_CORRELATION = np.exp(-_APART / 5)


class Exposure(NamedTuple):
    """By arm."""

    decisions: Floats
    """How many decisions its rewards so far stand for, were all in the top slot at the average level."""
    doubt: Floats
    """The variance of the logarithm of that."""
    placed: Floats
    """Its decisions, weighted only by their slots."""


@stored("levels")
@dataclass
class Levels:
    """The effects as last fitted, from which the next fit starts."""

    levels: Floats = field(default_factory=lambda: np.zeros(0))
    positions: Floats = field(default_factory=lambda: np.zeros(0))
    pace: float = _PACE
    level_variance: float = 0.0

    def fit(self, cells: Cells, indices: tuple[Ints, Ints, Ints], arrivals: Arrivals, arms: int) -> Exposure:
        problem = _Problem(cells, indices, arrivals, arms)
        effects = self._start(problem)
        for _ in range(_MOST_STEPS):
            step = problem.step(effects, self.level_variance)
            effects += step.change / max(1, np.abs(step.change).max())
            self.level_variance = step.level_variance
            if step.gain < _CLOSE_ENOUGH:
                break
        self.levels, self.positions = effects[: problem.buckets], effects[problem.buckets : -1]
        self.pace = float(effects[-1])
        return problem.exposure(effects, step)

    def _start(self, problem: "_Problem") -> Floats:
        effects = problem.prior_mean.copy()
        if known := len(self.levels):
            effects[:known], effects[known : problem.buckets] = self.levels, self.levels[-1]
        effects[problem.buckets : -1] = grown(self.positions, problem.slots)[: problem.slots]
        effects[-1] = self.pace
        return effects


class _Step(NamedTuple):
    change: Floats
    gain: float
    """The squared length of the change, in standard errors."""
    level_variance: float
    covariance: Floats
    """Of the effects, after the data."""
    loadings: Floats
    """(arms, effects): how much of each arm's expected rewards each effect bears on."""


class _Problem:
    def __init__(self, cells: Cells, indices: tuple[Ints, Ints, Ints], arrivals: Arrivals, arms: int) -> None:
        self.bucket, self.slot, self.row = bucket, slot, row = indices
        self.arms, self.buckets, self.slots = arms, len(cells.starts), int(slot.max()) + 1
        self.size = size = self.buckets + self.slots + 1
        self.log_share, self.all_shown = arrivals.log_share, cells.sums[SHOWN]
        self.shown = self.all_shown * arrivals.heard + 1e-100
        rewards = np.maximum(cells.sums[REWARDS], 0)
        by_arm = np.bincount(row, rewards, arms)
        # Binomial counts vary less than Poisson ones, by the factor 1 − rate.
        hits = by_arm @ (by_arm / (np.bincount(row, self.all_shown, arms) + 1)) / (by_arm.sum() + 1)
        self.dispersion = max(1 - hits, 0.02)
        self.shape = by_arm + _RATE_SHAPE * self.dispersion

        # Each cell is touched by three effects: its bucket's, its slot's, and the pace.
        self.effect = np.stack([bucket, slot + self.buckets, np.full(len(row), size - 1)])
        self.factor = np.ones(self.effect.shape)
        self.factor[2] = self.log_share
        self.by_arm = (row * size + self.effect).ravel()
        self.by_pair = (self.effect * size + self.effect[[1, 2, 0]]).ravel()
        self.observed = np.bincount(self.effect.ravel(), (self.factor * rewards).ravel(), size)
        self._set_prior(np.log((by_arm.sum() + 0.01) / (self.shown.sum() + 0.01)))

    def _set_prior(self, log_rate: float) -> None:
        buckets, slots = slice(self.buckets), np.arange(self.slots)
        self.prior_mean = np.zeros(self.size)
        self.prior_mean[buckets], self.prior_mean[-1] = log_rate, _PACE
        due = np.bincount(self.bucket, self.shown * np.exp(self.log_share), self.buckets)
        self.missing = 1 - (due + 1e-100) / (np.bincount(self.bucket, self.shown, self.buckets) + 1e-100)
        self.prior = np.zeros((self.size, self.size))
        self.prior[buckets, buckets] = 4 + np.diag(_MISFIT_VARIANCE * self.missing**2)
        self.prior[self.buckets : -1, self.buckets : -1] = _SLOT_STEP_VARIANCE * np.minimum.outer(
            slots, slots
        )
        self.prior[-1, -1] = _PACE_VARIANCE

    def step(self, effects: Floats, level_variance: float) -> _Step:
        size, buckets = self.size, slice(self.buckets)
        exposed = self.shown * np.exp((effects[self.effect] * self.factor).sum(axis=0))
        rates = self.shape / (np.bincount(self.row, exposed, self.arms) + _RATE_SHAPE * self.dispersion)
        expected = exposed * rates[self.row] * self.factor
        loadings = np.bincount(self.by_arm, expected.ravel(), self.arms * size).reshape(self.arms, size)
        totals = loadings.sum(axis=0)
        cross = np.bincount(self.by_pair, (expected * self.factor[[1, 2, 0]]).ravel(), size * size)
        information = cross.reshape(size, size) + cross.reshape(size, size).T
        information.flat[:: size + 1] = totals
        information[-1, -1] = expected[2] @ self.log_share
        information -= loadings.T @ (loadings / self.shape[:, None])
        information /= self.dispersion
        slope = (self.observed - totals) / self.dispersion

        # (prior⁻¹ + information)⁻¹ = shrink · prior, which needs no inverse of a prior that may be singular.
        correlation = _LEVEL_CORRELATION[buckets, buckets]
        prior = self.prior.copy()
        prior[buckets, buckets] += level_variance * correlation
        identity = np.eye(size)
        shrink = lapack.dgesv(identity + prior @ information, identity)[2]
        change = shrink @ (prior @ slope + self.prior_mean - effects)
        pull = information @ change

        precision = (information @ shrink)[buckets, buckets]
        variance, moved = _next_variance(level_variance, (slope - pull)[buckets], precision, correlation)
        return _Step(change, change @ pull + moved, variance, shrink @ prior, loadings)

    def exposure(self, effects: Floats, step: _Step) -> Exposure:
        position = np.exp(effects[self.effect[1]])
        due = self.shown * position * np.exp(np.clip(effects[-1], 0, 1.5) * self.log_share)
        exposed = self.shown * np.exp((effects[self.effect] * self.factor).sum(axis=0))
        by_arm = np.bincount(self.row, exposed, self.arms)
        rates = self.shape / (by_arm + _RATE_SHAPE * self.dispersion)
        average_level = (rates @ by_arm) / (rates[self.row] @ due)

        # What bears on all arms alike cannot reorder them, so doubt is measured from the arms now in use.
        totals = step.loadings[:, : self.buckets].sum(axis=1) + 1e-100
        in_use = step.loadings[:, max(self.buckets - 8, 0) : self.buckets].sum(axis=1) + 1e-100
        mix = step.loadings / totals[:, None]
        mix -= in_use @ mix / in_use.sum()
        doubt = np.maximum(((mix @ step.covariance) * mix).sum(axis=1), 0)
        return Exposure(
            by_arm / average_level, doubt, np.bincount(self.row, self.all_shown * position, self.arms)
        )


def _next_variance(variance: float, residual: Floats, precision: Floats, correlation: Floats) -> tuple[float, float]:
    """One step up the marginal likelihood of the levels' variance, and how long that step is.

    `precision` is that of the levels as the data have them. Variance must show by a standard error to count.
    """
    leverage, spread = precision @ correlation, correlation @ residual
    expected = max((leverage * leverage.T).sum(), 1e-9)
    curvature = max(expected, 2 * spread @ precision @ spread - expected)
    excess = residual @ spread - leverage.trace() - np.sqrt(2 * expected)
    moved = min(max(variance + excess / curvature, 0), _MOST_LEVEL_VARIANCE)
    return float(moved), 2 * (moved - variance) ** 2 * curvature
