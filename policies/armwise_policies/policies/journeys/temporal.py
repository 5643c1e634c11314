"""Q-learning (Watkins 1989) and SARSA (Rummery and Niranjan 1994), from an optimistic start."""

from typing import Literal

from pydantic import Field

from armwise_policies.models.journeys.action_values import TemporalDifferences
from armwise_policies.policies.journeys.base import ModelFreePolicy


class _Temporal(ModelFreePolicy):
    learning_rate: float | None = Field(
        None, gt=0, le=1, description="A constant step size. By default it falls with the visits."
    )


class QLearning(_Temporal):
    kind: Literal["q_learning"] = "q_learning"
    bonus: float = Field(
        0.0, ge=0, le=1e6, description="Adds bonus × max_reward / √visits (Jin et al. 2018)."
    )

    def action_values(self) -> TemporalDifferences:
        return TemporalDifferences(
            self.discount, self.max_reward, learning_rate=self.learning_rate, bonus=self.bonus
        )


class Sarsa(_Temporal):
    kind: Literal["sarsa"] = "sarsa"

    def action_values(self) -> TemporalDifferences:
        return TemporalDifferences(
            self.discount, self.max_reward, on_policy=True, learning_rate=self.learning_rate
        )
