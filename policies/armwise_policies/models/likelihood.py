"""How likely the cells' outcomes are, given the effects that hit all arms alike.

    expected outcome of a cell = trials · rate[arm] · exp(level[bucket] + position[slot] + pace · log share)

`share` is the part of the rewards that should be in by now, and `pace` how far the data bear that out. The
effects are one vector: the levels, then the positions, then the pace. Outcomes are Poisson, and each rate has
a Gamma prior of shape a and mean 1. With the rates integrated out, the log likelihood is

    Σ outcome · effects, over the cells  −  Σ (a + outcome) · ln(a + exposure), over the arms

divided by the dispersion, where an arm's exposure is the sum of its cells' trials · exp(effects).
"""

from typing import Any, NamedTuple

import numpy as np

from armwise_policies.arrays import Floats
from armwise_policies.models.cells import Places

_RATE_SHAPE = 2.0
_NEXT = [1, 2, 0]
"""Pairs each of a cell's three effects with another, so that every pair occurs once."""


class Observed(NamedTuple):
    """By cell, but for the last two."""

    trials: Floats
    outcome: Floats
    log_share: Floats
    pace: float
    """Before the data."""
    dispersion: float
    """An outcome's variance over its mean."""


class Derivatives(NamedTuple):
    slope: Floats
    information: Floats
    """Minus the second derivatives."""
    loadings: Floats
    """(arms, effects): how much of each arm's expected outcome each effect bears on."""


class Likelihood:
    def __init__(self, places: Places, observed: Observed) -> None:
        self.places, self.observed, self.slots = places, observed, int(places.slot.max()) + 1
        self.size = size = places.buckets + self.slots + 1
        self.trials, outcome = np.maximum(observed.trials, 1e-100), np.maximum(observed.outcome, 0)
        self._prior_shape = _RATE_SHAPE * observed.dispersion
        self._shape = places.by_arm(outcome) + self._prior_shape

        # (3, cells): the effects that bear on each cell, and what each is multiplied by.
        self._effect = np.array(
            [places.bucket, places.slot + places.buckets, np.full(len(outcome), size - 1)]
        )
        self._factor = np.ones(self._effect.shape)
        self._factor[2] = observed.log_share
        self._arm_and_effect = (places.arm * size + self._effect).ravel()
        self._pair_of_effects = (self._effect * size + self._effect[_NEXT]).ravel()
        self._totals = np.bincount(self._effect.ravel(), (self._factor * outcome).ravel(), size)

    @property
    def overall_rate(self) -> float:
        return float(self._shape.sum() / (self.trials.sum() + self._prior_shape * self.places.arms))

    def expected(self, effects: Floats) -> tuple[Floats, Floats]:
        """By cell, the two factors of its expected outcome: its exposure, and its arm's rate."""
        exposure = self.trials * np.exp((effects[self._effect] * self._factor).sum(axis=0).clip(-150, 150))
        rates = self._shape / (self.places.by_arm(exposure) + self._prior_shape)
        return exposure, rates[self.places.arm]

    def derivatives(self, effects: Floats) -> Derivatives:
        """Those of a Poisson regression, less the information that goes into the arms' rates."""
        size, arms = self.size, self.places.arms
        exposure, rates = self.expected(effects)
        expected = exposure * rates * self._factor
        loadings: Any = np.bincount(self._arm_and_effect, expected.ravel(), arms * size).reshape(arms, size)
        totals = loadings.sum(axis=0)
        cross = np.bincount(self._pair_of_effects, (expected * self._factor[_NEXT]).ravel(), size * size)
        information = cross.reshape(size, size) + cross.reshape(size, size).T
        information.flat[:: size + 1] = totals
        information[-1, -1] = expected[2] @ self._factor[2]
        scaled = loadings / np.sqrt(self._shape[:, None])
        information -= scaled.T @ scaled
        dispersion = self.observed.dispersion
        return Derivatives((self._totals - totals) / dispersion, information / dispersion, loadings)
