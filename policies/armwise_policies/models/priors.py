"""The priors that users give their arms, and how far to trust one against the data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from armwise_policies.arm_table import ArmTable
from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats
from armwise_policies.distributions import Normal

_CONFLICT = 16.0
"""A prior keeps its full weight until the data are 4 standard errors from it. This is that, squared."""


class Priors(NamedTuple):
    """By arm. One without a prior has a weight of 0."""

    mean: Floats
    weight: Floats

    @classmethod
    def of(cls, arms: Sequence[Arm], table: ArmTable) -> "Priors":
        priors = np.zeros((2, len(arms)))
        for place, arm in enumerate(arms):
            # Most descriptions hold only features, and are not worth reading.
            may_have_one = arm.prior or '"prior"' in table.descriptions.get(arm.id, "")
            if may_have_one and (prior := table.describe(arm).prior):
                priors[:, place] = prior.mean, prior.weight
        return cls(*priors)

    def trusted(self, decisions: Floats, rewards: Floats) -> "Priors":
        """For rates: with the weight cut where these data refute the mean, however great it was.

        The binomial deviance is the gap in standard errors, squared. The prior's own error widens those.
        """
        mean, weight = self
        rates = (rewards + mean) / (decisions + 1)
        inner = mean.clip(1e-9, 1 - 1e-9)
        deviance = 2 * decisions * (special.rel_entr(rates, inner) + special.rel_entr(1 - rates, 1 - inner))
        conflict = deviance * weight / (weight + decisions + 1e-100) / _CONFLICT
        cut = np.minimum(weight, decisions) / np.maximum(conflict, 1)
        return Priors(mean, np.where(conflict > 1, cut, weight))

    def joined(self, mean: Floats, variance: Floats, decisions: Floats, unit: float) -> Normal:
        """For amounts: with an estimate from so many decisions, which is in this unit, as the result is."""
        if not self.weight.any():
            return Normal(mean, np.sqrt(variance))
        gap = self.mean.clip(-1e30 * unit, 1e30 * unit) / unit - mean
        conflict = gap**2 / (variance + 1e-200) * (decisions > 1) / _CONFLICT
        weight = self.weight / np.maximum(conflict, 1) ** 2
        say = weight / (weight + decisions + 1e-100)
        return Normal(mean + say * gap, np.sqrt(variance * (decisions + 1) / (decisions + 1 + weight)))
