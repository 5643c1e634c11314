"""A split that does not move: the classic A/B test."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats
from armwise_policies.fields import MAX_MAGNITUDE, MAX_OFFERED_ARMS, Id
from armwise_policies.knowledge import Knowledge
from armwise_policies.policies.base import Policy
from armwise_policies.rules import Rules
from armwise_policies.snapshot import DRAWS, Ask, PerArm, Snapshot


class Fixed(Policy):
    """Each eligible arm in proportion to its weight."""

    kind: Literal["fixed"] = "fixed"
    weights: dict[Id, Annotated[float, Field(ge=0, le=MAX_MAGNITUDE)]] = Field(
        {}, max_length=MAX_OFFERED_ARMS, description="By arm; one left out has 0. Default: an even split."
    )

    def snapshot(self, knowledge: Knowledge, rules: Rules, rng: np.random.Generator) -> Snapshot:
        return _Split(self.weights, rng)

    def check(self, rules: Rules) -> None:
        if self.weights and not any(self.weights.values()):
            raise ValueError("policy.weights: all are 0; give at least one arm a weight above 0")
        if self.weights and rules.listed:
            listed = {arm.id for arm in rules.listed}
            for arm_id in sorted(self.weights.keys() - listed):
                raise ValueError(f"policy.weights: {arm_id!r} is not among the arms; list it or drop it")
            for arm_id in sorted(listed - self.weights.keys()):
                raise ValueError(f"policy.weights: {arm_id!r} has none; give it one, or 0 to leave it out")

    @property
    def gives_every_arm_a_chance(self) -> bool:
        return all(self.weights.values())


class _Split(Snapshot):
    def __init__(self, weights: dict[str, float], rng: np.random.Generator) -> None:
        super().__init__()

        def weigh(arms: list[Arm]) -> Floats:
            return np.array([weights.get(arm.id, 0.0) for arm in arms])

        def race(arms: list[Arm]) -> Floats:
            """Sorting by these draws a slate by weight, without replacement (the Gumbel-max trick)."""
            return np.log(np.maximum(weigh(arms), 5e-324))[:, None] + rng.gumbel(size=(len(arms), DRAWS))

        self._weights, self._race, self._even = PerArm(weigh), PerArm(race), not weights

    def matching(self, ask: Ask) -> Floats:
        weights = self._weights(ask)
        return weights + ~weights.any(axis=1, keepdims=True)

    def scores(self, ask: Ask) -> Floats:
        return self._race(ask)

    def explore(self, eligible: int) -> float:
        return float(self._even)
