"""The highest upper confidence bound, mean + c·√(ln t / n) (Auer, Cesa-Bianchi and Fischer 2002)."""

from math import log, sqrt
from typing import Literal

import numpy as np
from pydantic import Field

from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats
from armwise_policies.fields import MAX_MAGNITUDE
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.rates import Rates
from armwise_policies.policies.bandits.ranked import Ranked
from armwise_policies.policies.base import Policy
from armwise_policies.rules import Rules
from armwise_policies.snapshot import Snapshot


class Ucb(Policy):
    """Untried arms first, then the highest mean plus a bonus that shrinks as an arm is tried."""

    kind: Literal["ucb"] = "ucb"
    c: float | None = Field(
        None, ge=0, le=MAX_MAGNITUDE, description="The size of the bonus. Default √2 × the largest reward."
    )
    delta: float | None = Field(None, gt=0, lt=1, description="Use ln(1/δ) in place of ln t.")

    def snapshot(self, knowledge: Knowledge, rules: Rules, rng: np.random.Generator) -> Snapshot:
        belief = knowledge.model(Rates).belief(knowledge, rules)
        c = sqrt(2) * belief.unit if self.c is None else self.c
        bonus = c * sqrt(-log(self.delta) if self.delta else log(max(belief.decisions, 1)))

        def bounds(arms: list[Arm]) -> Floats:
            decisions, total = belief.counts(arms)
            tried = np.maximum(decisions, 1e-200)
            return np.where(decisions > 0, total / tried + bonus / np.sqrt(tried), np.inf)

        return Ranked(bounds)
