"""Thompson sampling: each arm with the probability that its draw from the posterior is the highest.

Textbook draws explore more than pays off within any real horizon. With the learned posterior, draws come
from its upper half only (optimistic sampling, May et al. 2012) and are narrowed (Chapelle and Li 2011).
A floor of uniform choices, about 2√t of the first t, makes sure that bad luck never shuts an arm out.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats
from armwise_policies.distributions import Distribution, UpperHalf
from armwise_policies.fields import Share
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.belief import Belief
from armwise_policies.models.rates import Rates
from armwise_policies.policies.bandits.posteriors import Bayesian
from armwise_policies.rules import Rules
from armwise_policies.snapshot import DRAWS, Ask, PerArm, Snapshot

_BOLDNESS, _LEAST_HORIZON, _PRIOR_REWARDS = 0.095, 2000, 8
_HIGHEST_FLOOR, _LOWEST_FLOOR = 0.01, 1e-4


class Thompson(Bayesian):
    """Each arm about as often as it might be the best. The default."""

    kind: Literal["thompson"] = "thompson"
    spread: float | None = Field(
        None,
        ge=0.01,
        le=5,
        description="Scales the draws' deviation. Default: by arm if learned, else 1.",
    )
    floor: Share | None = Field(
        None, description="The share of uniform choices. Default: 1/√t, from 1% to 0.01%, if learned, else 0."
    )

    def snapshot(self, knowledge: Knowledge, rules: Rules, rng: np.random.Generator) -> Snapshot:
        return _Sampler(self, knowledge.model(Rates).belief(knowledge, rules), rng)

    @property
    def gives_every_arm_a_chance(self) -> bool:
        return True

    def sampled(self, belief: Belief, arms: Sequence[Arm]) -> Distribution:
        if self.posterior != "learned":
            return self.distribution(belief, arms).scaled(self.spread or 1)
        pooled = belief.pooled(arms)
        spread = self.spread or _spread(*belief.experience(arms))
        return UpperHalf(pooled.mean, pooled.deviation * spread)

    def floor_after(self, decisions: float) -> float:
        if self.floor is not None or self.posterior != "learned":
            return self.floor or 0.0
        return min(max((decisions + 1) ** -0.5, _LOWEST_FLOOR), _HIGHEST_FLOOR)


def _spread(own: Floats, witnessed: Floats) -> Floats:
    """In proportion to √ln(horizon / evidence), as in Lai's (1987) index, with both counted in rewards.

    Trying an arm pays the more, the less is known of it against what is still to come. An arm that has been
    live for long is likely to stay as long again, so its horizon is the rewards that it has witnessed.
    """
    return np.sqrt(_BOLDNESS * np.log1p((witnessed + _LEAST_HORIZON) / (own + _PRIOR_REWARDS)))


class _Sampler(Snapshot):
    """Integrates for an offer that all requests share, and otherwise counts wins in a table of draws."""

    def __init__(self, policy: Thompson, belief: Belief, rng: np.random.Generator) -> None:
        super().__init__()
        self._policy, self._belief = policy, belief
        self._floor = policy.floor_after(belief.decisions)
        self._draws = PerArm(_Table(partial(policy.sampled, belief), rng))

    def scores(self, ask: Ask) -> Floats:
        return self._draws(ask)

    def matching(self, ask: Ask) -> Floats:
        if len(ask.offers) > 1:
            return super().matching(ask)
        arms = [ask.arms[code] for code in ask.offers[0].tolist()]
        return self._policy.sampled(self._belief, arms).probability_best()[None]

    def explore(self, eligible: int) -> float:
        return self._floor


class _Table:
    """Draws in single precision, which compares twice as fast, and so measured from near the top."""

    def __init__(self, sampled: Callable[[list[Arm]], Distribution], rng: np.random.Generator) -> None:
        self._sampled, self._rng = sampled, rng
        self._origin = self._unit = 0.0

    def __call__(self, arms: list[Arm]) -> Floats:
        draws = self._sampled(arms).draws(DRAWS, self._rng)
        if not self._unit:
            top = draws[draws[:, 0].argmax()]
            self._origin, self._unit = float(top[0]), float(np.ptp(top)) + 1e-30 * abs(top[0]) + 1e-100
        return ((draws - self._origin) / self._unit).clip(-1e38, 1e38).astype(np.float32)
