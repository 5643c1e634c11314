"""Every-visit Monte Carlo control (Sutton and Barto 2018, chapter 5), from an optimistic start."""

from typing import Literal

from armwise_policies.models.journeys.returns import Returns
from armwise_policies.policies.journeys.base import ModelFreePolicy


class MonteCarlo(ModelFreePolicy):
    kind: Literal["monte_carlo"] = "monte_carlo"

    def action_values(self) -> Returns:
        return Returns(self.discount, self.max_reward)
