"""R-max (Brafman and Tennenholtz 2002): a pair tried too few times is worth the most; plan on the rest."""

from typing import Literal

import numpy as np
from pydantic import Field

from armwise_policies.arrays import Floats
from armwise_policies.models.journeys.transitions import Transitions
from armwise_policies.models.journeys.visits import Evidence
from armwise_policies.policies.journeys.base import JourneyPolicy


class RMax(JourneyPolicy):
    kind: Literal["rmax"] = "rmax"
    visits: int = Field(100, ge=1, le=10**9, description="How many visits make a pair known.")

    def worth(self, model: Transitions, evidence: Evidence, ceiling: float) -> Floats:
        unknown = (evidence.visits.round() < self.visits).astype(np.float64)
        counted = model.mdp(evidence, self.discount, hope=ceiling / (1 - self.discount))
        return counted.with_made_up(unknown, ceiling).solve()
