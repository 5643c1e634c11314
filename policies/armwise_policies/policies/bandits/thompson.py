"""Thompson sampling: each arm with the probability that it is the best."""

from typing import Literal

import numpy as np

from armwise_policies.arrays import Floats
from armwise_policies.distributions import Normal
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.rates import Belief, Rates
from armwise_policies.policies.bandits.posteriors import Bayesian
from armwise_policies.rules import Rules
from armwise_policies.snapshot import Ask, PerArm, Snapshot


class Thompson(Bayesian):
    kind: Literal["thompson"] = "thompson"

    def snapshot(self, knowledge: Knowledge, rules: Rules, rng: np.random.Generator) -> Snapshot:
        return _Draws(self, knowledge.model(Rates).belief(knowledge, rules), rng)

    @property
    def gives_every_arm_a_chance(self) -> bool:
        return True


class _Draws(Snapshot):
    def __init__(self, policy: Thompson, belief: Belief, rng: np.random.Generator) -> None:
        super().__init__()
        self._policy, self._belief = policy, belief
        self._draws = PerArm(lambda arms: self._narrowed(arms).draws(256, rng).astype(np.float32))

    def _narrowed(self, arms):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        if self._policy.posterior != "learned":
            return self._policy.distribution(self._belief, arms)
        pooled = self._belief.pooled(arms)
        return Normal(pooled.mean, 0.75 * pooled.deviation)

    def scores(self, ask: Ask) -> Floats:
        return self._draws(ask)

    def matching(self, ask: Ask) -> Floats:
        if len(ask.offers) > 1:
            return super().matching(ask)
        return self._narrowed([ask.arms[code] for code in ask.offers[0].tolist()]).probability_best()[None]

    def explore(self, eligible: int) -> float:
        return (self._policy.posterior == "learned") * min(
            0.01, max((self._belief.decisions + 1) ** -0.5, 1e-4)
        )
