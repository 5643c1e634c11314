"""Posterior sampling (Osband, Russo and Van Roy 2013): draw a model, solve it, follow it for an episode.

A pair's moves are drawn from a Dirichlet and its mean reward from a normal distribution. States are not
declared, so the prior cannot be spread over them. It is one made-up visit instead, which stays in the state
and pays the most that has been paid there. For clicks in a last step, that makes the draw about a Beta.
"""

from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import ndtri

from armwise_policies.arrays import Floats, Ints
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.journeys.clock import TINY
from armwise_policies.models.journeys.table import scrambled
from armwise_policies.models.journeys.transitions import Transitions
from armwise_policies.models.journeys.visits import Evidence, Visits
from armwise_policies.policies.journeys.base import JourneyPolicy
from armwise_policies.rules import Rules
from armwise_policies.snapshot import Snapshot

_LEAST_HOPE = 0.1
"""The share of `max_reward` that the made-up visit ends up paying in a state that never pays."""
_UNSEEN_CHANCE, _UNSEEN_VISITS = 0.01, 20
"""The prior for a way to a reward that nothing has paid yet: its mean, and its weight in visits."""
_PRIZE = 15
"""Without `max_reward`: the size of a first reward that is yet to come, in mean amounts."""
_NORMALS = ndtri((np.arange(4096) + 0.5) / 4096)


class Psrl(JourneyPolicy):
    kind: Literal["psrl"] = "psrl"
    episode: int = Field(20, ge=1, le=10**9, description="For how many decisions one draw is followed.")

    def snapshot(self, knowledge: Knowledge, rules: Rules, rng: np.random.Generator) -> Snapshot:
        if rules.binary and self.max_reward is None:
            return self.model_copy(update={"max_reward": 1.0}).snapshot(knowledge, rules, rng)
        return super().snapshot(knowledge, rules, rng)

    def worth(self, model: Transitions, evidence: Evidence, ceiling: float) -> Floats:
        pairs = model.visits.pairs.keys
        luck = _Luck(model.began, int(model.visits.states["decisions"].sum()) // self.episode)
        # A Dirichlet draw is one gamma draw for each outcome: the moves, the end and the made-up visit.
        moves = luck.gamma(model.moves.keys, model.moves["count"])
        onward = _rescaled(evidence.onward * evidence.step_visits, model, moves)
        drawn = onward + luck.gamma(pairs, (1 - evidence.onward) * evidence.step_visits) + TINY
        error = np.sqrt(evidence.variance / np.maximum(evidence.reward_visits, 1))
        reward = evidence.reward + error * luck.normal(pairs) + self._unseen(model, evidence, ceiling, luck)
        if self.max_reward is None:
            reward += _first_prize(model.visits, evidence) * luck.exponential(pairs)
        sample = evidence._replace(reward=reward, onward=onward / drawn)

        made_up = luck.exponential(pairs)
        share = made_up / (made_up + drawn * evidence.visits / evidence.step_visits)
        mdp = model.mdp(sample, self.discount, ceiling / (1 - self.discount), moves)
        # The made-up visit pays `max_reward` at first, so that an unlucky start cannot bury a pair.
        paid = np.maximum(model.visits.states["largest"][evidence.state], _LEAST_HOPE * ceiling)
        return mdp.with_made_up(share, np.maximum(paid, ceiling / (1 + evidence.visits))).solve()

    def _unseen(self, model: Transitions, evidence: Evidence, ceiling: float, luck: "_Luck") -> Floats:
        """While nothing has paid `max_reward`, any pair may rarely lead to where every step pays it."""
        missing = max(ceiling - model.visits.largest, 0)
        onward = evidence.onward @ evidence.step_visits / max(evidence.step_visits.sum(), TINY)
        chance = _UNSEEN_CHANCE * _UNSEEN_VISITS / (_UNSEEN_VISITS + evidence.visits)
        return chance * luck.exponential(model.visits.pairs.keys) * missing / (1 - self.discount * onward)


def _first_prize(visits: Visits, evidence: Evidence) -> Floats:
    """The mean to hope for where journeys end and have never paid: they may pay seldom and much."""
    pairs = visits.pairs
    usual = np.abs(pairs["reward"]).sum() / max(pairs["rewarded"].sum(), TINY)
    dead_end = (pairs["rewarded"] == 0) * (1 - evidence.onward) ** 3
    hope: Floats = dead_end * usual * _PRIZE / (_PRIZE + evidence.visits)
    return hope


def _rescaled(moved: Floats, model: Transitions, drawn: Floats) -> Floats:
    """The sum of each pair's drawn moves, made up for any moves that the model had no room for."""
    source = model.sources()
    counted = np.bincount(source, model.moves["count"], len(moved))
    return moved * np.bincount(source, drawn, len(moved)) / np.maximum(counted, TINY)


class _Luck:
    """Random numbers fixed by the episode and a key, so that every snapshot of an episode has the same draw.

    The draw still follows the counts as they grow, and no replica has to remember it.
    """

    def __init__(self, began: float, episode: int) -> None:
        self._seeds = np.random.default_rng([int(np.float64(began).view(np.uint64)), episode])

    def normal(self, keys: Ints) -> Floats:
        return _NORMALS[self._bits(keys) % len(_NORMALS)]

    def exponential(self, keys: Ints) -> Floats:
        return -np.log((self._bits(keys) + 0.5) / 2**52)

    def gamma(self, keys: Ints, shape: Floats) -> Floats:
        """Wilson and Hilferty's approximation (1931). Below shape 1, a scaled draw for shape 1."""
        variance = 1 / (9 * np.maximum(shape, 1))
        root = np.maximum(1 - variance + self.normal(keys) * np.sqrt(variance), 0)
        return np.maximum(shape, 0) * root * root * root

    def _bits(self, keys: Ints) -> Ints:
        return scrambled(keys, self._seeds.bit_generator.random_raw())
