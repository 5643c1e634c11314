"""LinUCB: the arm whose score has the highest upper bound, mean + alpha · standard deviation.

Li, Chu, Langford and Schapire (2010). For clicks the score is in log-odds, as in a logistic regression.
"""

from typing import Literal

import numpy as np
from pydantic import Field

from armwise_policies.arrays import Floats
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.context.belief import Belief
from armwise_policies.policies.contextual.base import ContextualPolicy
from armwise_policies.rules import Rules
from armwise_policies.snapshot import Ask, Snapshot


class LinUcb(ContextualPolicy):
    kind: Literal["linucb"] = "linucb"
    alpha: float = Field(1.0, ge=0, le=100, description="The bound, in standard deviations above the mean.")

    def snapshot(self, knowledge: Knowledge, rules: Rules, rng: np.random.Generator) -> Snapshot:
        return _Bounds(Belief(knowledge, rules), self.alpha)


class _Bounds(Snapshot):
    def __init__(self, belief: Belief, alpha: float) -> None:
        super().__init__()
        self._belief, self._alpha = belief, alpha

    def scores(self, ask: Ask) -> Floats:
        mean, deviation = self._belief.scores(ask)
        return (mean + self._alpha * deviation)[:, :, None]
