"""Thompson sampling: each arm with the probability that it is the best."""

from typing import Literal

import numpy as np

from armwise_policies.arrays import Floats
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.rates import Belief, Rates
from armwise_policies.policies.base import Policy
from armwise_policies.rules import Rules
from armwise_policies.snapshot import Ask, PerArm, Snapshot


class Thompson(Policy):
    kind: Literal["thompson"] = "thompson"

    def snapshot(self, knowledge: Knowledge, rules: Rules, rng: np.random.Generator) -> Snapshot:
        return _Draws(knowledge.model(Rates).belief(knowledge, rules), rng)

    @property
    def gives_every_arm_a_chance(self) -> bool:
        return True


class _Draws(Snapshot):
    def __init__(self, belief: Belief, rng: np.random.Generator) -> None:
        super().__init__()
        self._draws = PerArm(lambda arms: belief.draws(arms, 256, rng).astype(np.float32))

    def scores(self, ask: Ask) -> Floats:
        return self._draws(ask)

    def explore(self, eligible: int) -> float:
        return 1e-4 * eligible
