"""The arms of one run as they really are, period by period."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from armwise_lab.simulate.world import World
from armwise_policies.arms import Arm
from armwise_policies.arrays import Bools, Floats, Ints


class Truth:
    """It draws from its own generator, and so runs the same course whatever the policy does."""

    def __init__(self, world: World, tests: Sequence[Floats], run: int, rng: np.random.Generator) -> None:
        self._world, self._rng = world, rng
        self._chances = world.reward.kind != "normal"
        self._pool = np.concatenate(tests) if tests else np.array(world.arms.means or ())
        self._shared_factor = rng.lognormal(0, world.arms.between_runs)
        if world.arms.means:
            self._base = self._pool.copy()
        else:
            self._base = self._draw(world.arms.count) if world.arms.count else tests[run % len(tests)].copy()
        count = len(self._base)
        self.amounts = self._draw_amounts(count)
        self.arms = [Arm(id=name) for name in world.arms.names or map(str, range(1, count + 1))]
        """All that there have been."""
        self.live: Ints = np.arange(count)

    def advance(self, period: int, periods: int) -> Floats:
        """Move on to these periods. Returns each live arm's chance of a reward, or its mean if normal."""
        change = self._world.change
        if change.turnover and period:
            self._replace(self._rng.random(len(self.live)) >= (1 - change.turnover) ** periods)
        if change.drift:
            steps = self._rng.normal(0, change.drift * np.sqrt(periods), len(self.live))
            self._base = (
                special.expit(special.logit(self._base) + steps) if self._chances else self._base + steps
            )
        if change.reverse_at and period <= change.reverse_at < period + periods:
            order = self._base.argsort()
            self._base[order] = self._base[order[::-1]]
        means = self._base * (1 + change.swing * np.sin(2 * np.pi * period / change.swing_periods))
        return np.minimum(means, 1) if self._chances else means

    def _replace(self, leaving: Bools) -> None:
        if count := int(leaving.sum()):
            self._base[leaving], self.amounts[leaving] = self._draw(count), self._draw_amounts(count)
            self.live = self.live.copy()
            self.live[leaving] = codes = np.arange(len(self.arms), len(self.arms) + count)
            self.arms += [Arm(id=f"new {code + 1}") for code in codes]

    def _draw(self, count: int) -> Floats:
        arms = self._world.arms
        if arms.beta:
            return self._rng.beta(*arms.beta, count)
        if arms.normal:
            return self._rng.normal(*arms.normal, count)
        if arms.lognormal:
            means = self._shared_factor * arms.lognormal[0] * self._rng.lognormal(0, arms.lognormal[1], count)
            return np.minimum(means, 1) if self._chances else means
        return self._rng.choice(self._pool, count)

    def _draw_amounts(self, count: int) -> Floats:
        reward = self._world.reward
        if reward.kind != "revenue":
            return np.ones(count)
        return reward.amount * self._rng.lognormal(0, reward.amount_spread, count)
