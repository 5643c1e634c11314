"""Contextual Thompson sampling: each arm about as often as it may be the best for this reader.

After Chapelle and Li (2011), with their narrowed posterior. Draws are centred a little above the mean, so
that exploring goes to arms that are in doubt rather than to all by chance.
"""

from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import ndtr

from armwise_policies.arrays import Floats
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.context.belief import Belief
from armwise_policies.policies.bandits.thompson import Thompson
from armwise_policies.policies.contextual.base import ContextualPolicy
from armwise_policies.rules import Rules
from armwise_policies.snapshot import Ask, PerArm, Snapshot

_DRAWS = 32
_FLOOR, _MOST_FLOORS = 1e-4, 0.01
"""Each arm's least probability, and the most that all together may take."""


class ContextualThompson(ContextualPolicy):
    kind: Literal["contextual_thompson"] = "contextual_thompson"
    spread: float | None = Field(
        None,
        gt=0,
        le=10,
        description="Scales the posterior. By default it rises from 0.5 to 0.9 with the rewards.",
    )
    optimism: float = Field(0.8, ge=0, le=10, description="Draws centre so many standard deviations up.")

    def snapshot(self, knowledge: Knowledge, rules: Rules, rng: np.random.Generator) -> Snapshot:
        belief = Belief(knowledge, rules)
        # A narrow posterior earns more at first, but kept for ever it would lock onto a wrong arm.
        spread = self.spread or 0.5 + 0.4 * belief.rewards / (belief.rewards + 50_000)
        return _Matching(belief, spread, self.optimism, rng)

    @property
    def gives_every_arm_a_chance(self) -> bool:
        return True


class _Matching(Snapshot):
    def __init__(self, belief: Belief, spread: float, optimism: float, rng: np.random.Generator) -> None:
        super().__init__()
        self._belief, self._spread, self._optimism = belief, spread, optimism
        self._noise = PerArm(lambda arms: rng.standard_normal((len(arms), _DRAWS), np.float32))

    def scores(self, ask: Ask) -> Floats:
        centre, width = self._reshaped(ask)
        return centre[:, :, None] + width[:, :, None] * self._noise(ask)

    def matching(self, ask: Ask) -> Floats:
        """Each arm's odds of outdrawing the leader: exact for two arms, and for any number of equal ones."""
        centre, width = self._reshaped(ask)
        leader = np.arange(len(centre))[:, None], centre.argmax(axis=1, keepdims=True)
        beats = ndtr((centre - centre[leader]) / np.sqrt(width**2 + width[leader] ** 2), dtype=np.float64)
        return beats / (1 - beats)

    def explore(self, eligible: int) -> float:
        # Only data can refute a prior, so an arm that one holds down must be tried more than that.
        doubting = Thompson().floor_after(self._belief.decisions) if self._belief.has_priors else 0.0
        return max(min(_FLOOR * eligible, _MOST_FLOORS), doubting)

    def _reshaped(self, ask: Ask) -> tuple[Floats, Floats]:
        mean, deviation = self._belief.scores(ask)
        return mean + self._optimism * deviation, self._spread * self._belief.at_stake(mean, deviation) + 1e-6
