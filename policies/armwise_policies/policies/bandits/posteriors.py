"""The choice of posterior that `thompson` and `bayes_ucb` share."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from armwise_policies.arms import Arm
from armwise_policies.distributions import Beta, Normal
from armwise_policies.fields import Number
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.belief import Belief
from armwise_policies.models.rates import Rates
from armwise_policies.policies.base import Policy
from armwise_policies.rules import Rules

_Shape = Annotated[float, Field(ge=0.01, le=1e12)]
_Variance = Annotated[float, Field(ge=1e-100, le=1e100)]
_OPTIONS = {"beta": ("alpha", "beta"), "gaussian": ("prior_mean", "prior_variance", "noise_variance")}


class Bayesian(Policy):
    posterior: Literal["learned", "beta", "gaussian"] = Field(
        "learned",
        description="`learned` allows for late rewards and needs no tuning. The others are textbook.",
    )
    alpha: _Shape = Field(1.0, description="For `beta`: the prior's rewards.")
    beta: _Shape = Field(1.0, description="For `beta`: the prior's decisions without a reward.")
    prior_mean: Number = Field(0.0, description="For `gaussian`.")
    prior_variance: _Variance = Field(1e4, description="For `gaussian`.")
    noise_variance: _Variance = Field(1.0, description="For `gaussian`: of one decision's reward.")

    @model_validator(mode="after")
    def _options_fit_the_posterior(self) -> Self:
        for posterior, names in _OPTIONS.items():
            for name in names:
                if posterior != self.posterior and getattr(self, name) != Bayesian.model_fields[name].default:
                    raise ValueError(f'{name} has no effect here; set posterior to "{posterior}" or drop it')
        return self

    def check(self, rules: Rules) -> None:
        if self.posterior == "beta" and not rules.binary:
            raise ValueError('policy.posterior: "beta" is for binary rewards; use "learned" or "gaussian"')

    def prepare(self, knowledge: Knowledge, rules: Rules) -> None:
        knowledge.model(Rates).keep_fitted |= self.posterior == "learned"

    def distribution(self, belief: Belief, arms: Sequence[Arm]) -> Beta | Normal:
        if self.posterior == "learned":
            return belief.posterior(arms)
        decisions, total = belief.counts(arms)
        if self.posterior == "beta":
            return Beta(self.alpha + total, self.beta + np.maximum(decisions - total, 0))
        precision = 1 / self.prior_variance + decisions / self.noise_variance
        mean = (self.prior_mean / self.prior_variance + total / self.noise_variance) / precision
        return Normal(mean, precision**-0.5)
