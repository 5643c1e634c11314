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
        """For rates: with the weight that these data leave each prior, going by the binomial deviance."""
        rates = (rewards + self.mean) / (decisions + 1)
        inner = self.mean.clip(1e-9, 1 - 1e-9)
        deviance = 2 * decisions * (special.rel_entr(rates, inner) + special.rel_entr(1 - rates, 1 - inner))
        return Priors(self.mean, self.weight_left(deviance, decisions))

    def joined(self, mean: Floats, variance: Floats, decisions: Floats, unit: float) -> Normal:
        """For amounts: with an estimate from so many decisions, which is in this unit, as the result is.

        Positive amounts vary more the larger they are, so the deviance is then a Poisson's of that variance.
        """
        if not self.weight.any():
            return Normal(mean, np.sqrt(variance))
        believed = self.mean.clip(-1e30 * unit, 1e30 * unit) / unit
        gap, poisson = believed - mean, 2 * mean * special.kl_div(mean.clip(1e-30), believed.clip(1e-30))
        distance = np.where((believed >= 0) & (mean > 0), poisson, gap**2)
        weight = self.weight_left(distance / (variance + 1e-200) * (decisions > 1), decisions)
        say = weight / (weight + decisions + 1e-100)
        return Normal(mean + say * gap, np.sqrt(variance * (decisions + 1) / (decisions + 1 + weight)))

    def weight_left(self, deviance: Floats, decisions: Floats) -> Floats:
        """Less than the data's own where they refute the mean, however great it was.

        The deviance is the gap in standard errors, squared. The prior's own error widens those.
        """
        conflict = deviance * (self.weight / (self.weight + decisions + 1e-100)) / _CONFLICT
        cut = np.minimum(self.weight, decisions) / np.maximum(conflict, 1)
        return np.where(conflict > 1, cut, self.weight)
