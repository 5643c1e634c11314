"""The highest mean so far, with or without a share of uniform choices (Sutton and Barto 2018, chapter 2)."""

from typing import Literal

import numpy as np
from pydantic import Field

from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats
from armwise_policies.fields import Number, Share
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.rates import Rates
from armwise_policies.policies.bandits.ranked import Ranked
from armwise_policies.policies.base import Policy
from armwise_policies.rules import Rules
from armwise_policies.snapshot import Snapshot


class _HighestMean(Policy):
    optimistic_start: Number | None = Field(
        None, description="Each arm starts with one made-up decision that earned this. Else it starts at 0."
    )

    def snapshot(self, knowledge: Knowledge, rules: Rules, rng: np.random.Generator) -> Snapshot:
        belief = knowledge.model(Rates).belief(knowledge, rules)

        def means(arms: list[Arm]) -> Floats:
            decisions, total = belief.counts(arms)
            if self.optimistic_start is not None:
                return (total + self.optimistic_start) / (decisions + 1)
            return total / np.maximum(decisions, 1e-200)

        return Ranked(means, self._uniform_share(belief.decisions))

    def _uniform_share(self, decisions: float) -> float:
        return 0.0


class Greedy(_HighestMean):
    """Always the arm with the highest mean so far."""

    kind: Literal["greedy"] = "greedy"


class EpsilonGreedy(_HighestMean):
    """Any arm with probability ε, and otherwise the one with the highest mean so far."""

    kind: Literal["epsilon_greedy"] = "epsilon_greedy"
    epsilon: Share = 0.1
    decay_decisions: float | None = Field(
        None, gt=0, description="With d for this, ε becomes ε · d / (d + decisions so far)."
    )

    @property
    def gives_every_arm_a_chance(self) -> bool:
        return self.epsilon > 0

    def _uniform_share(self, decisions: float) -> float:
        return self.epsilon / (1 + decisions / self.decay_decisions) if self.decay_decisions else self.epsilon
