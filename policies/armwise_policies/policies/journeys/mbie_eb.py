"""MBIE-EB (Strehl and Littman 2008): plan on the counted model, with β/√n added to each pair's reward."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from armwise_policies.arrays import Floats
from armwise_policies.models.journeys.transitions import Transitions
from armwise_policies.models.journeys.visits import Evidence
from armwise_policies.policies.journeys.base import JourneyPolicy


class MbieEb(JourneyPolicy):
    kind: Literal["mbie_eb"] = "mbie_eb"
    bonus: float = Field(0.6, ge=0, le=1e6, description="β, as a multiple of max_reward.")
    delta: float | None = Field(
        None, ge=1e-12, lt=1, description="Use the paper's far larger β for this chance of failure instead."
    )

    def worth(self, model: Transitions, evidence: Evidence, ceiling: float) -> Floats:
        visits = np.maximum(evidence.visits, 1)
        counted = model.mdp(evidence, self.discount, hope=ceiling / (1 - self.discount))
        counted = replace(counted, reward=counted.reward + self._beta(visits) * ceiling / np.sqrt(visits))
        # What a pair lacks of its first visit is still on its way, and worth the most meanwhile.
        return counted.with_made_up(visits - evidence.visits, ceiling).solve()

    def _beta(self, visits: Floats) -> float:
        """√(ln(2·S·A·m/δ)/2)/(1 − γ). The model uses every visit, so m is the most that a pair has had."""
        if self.delta is None:
            return self.bonus
        bound = 2 * max(len(visits), 1) * visits.max(initial=1) / self.delta
        return math.sqrt(math.log(bound) / 2) / (1 - self.discount)
