"""The highest upper quantile of the posterior (Kaufmann, Cappé and Garivier 2012)."""

from typing import Literal

import numpy as np
from pydantic import Field

from armwise_policies.knowledge import Knowledge
from armwise_policies.models.rates import Rates
from armwise_policies.policies.bandits.posteriors import Bayesian
from armwise_policies.policies.bandits.ranked import Ranked
from armwise_policies.rules import Rules
from armwise_policies.snapshot import Snapshot


class BayesUcb(Bayesian):
    """The arm that could plausibly be worth the most."""

    kind: Literal["bayes_ucb"] = "bayes_ucb"
    quantile: float | None = Field(None, gt=0, lt=1, description="Default: 1 − 1/t after t decisions.")

    def snapshot(self, knowledge: Knowledge, rules: Rules, rng: np.random.Generator) -> Snapshot:
        belief = knowledge.model(Rates).belief(knowledge, rules)
        level = self.quantile or 1 - 1 / max(belief.decisions, 2)
        return Ranked(lambda arms: self.distribution(belief, arms).quantile(level))
