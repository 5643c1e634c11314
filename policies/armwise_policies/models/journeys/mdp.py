"""A sparse Markov decision process, and its solution."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from armwise_policies.arrays import Bools, Floats, Ints

_ROUNDS = 12
_MOST_SWEEPS = 25


@dataclass(frozen=True)
class Mdp:
    """Whatever chance a pair's moves leave over ends the journey."""

    discount: float
    floor: Floats
    """For each state: what it is worth even without its pairs, or -inf."""

    # For each pair of a state and an arm:
    state: Ints
    offered: Bools
    reward: Floats
    stay: Floats
    """A chance of staying in the state, beside the moves."""

    # For each move:
    source: Ints
    """Its pair."""
    target: Ints
    chance: Floats

    def with_made_up(self, share: Floats, reward: Floats | float) -> Self:
        """The same, but this share of each pair's visits pays `reward` and stays in the state."""
        rest = 1 - share
        return replace(
            self,
            reward=rest * self.reward + share * reward,
            stay=rest * self.stay + share,
            chance=rest[self.source] * self.chance,
        )

    def ahead(self, values: Floats) -> Floats:
        """For each pair: the expected value of the next state."""
        moving = np.bincount(self.source, self.chance * values[self.target], len(self.state))
        return moving + self.stay * values[self.state]

    def solve(self) -> Floats:
        """Each pair's optimal value Q, by policy iteration (Howard 1960).

        Sweeps of value iteration between its rounds carry values down long chains. The rounds are limited,
        which bounds the time; should they run out, the values are those of the best plan so far.
        """
        worth = self.reward
        for done in range(_ROUNDS):
            values = self._follow(self.best_pairs(worth))
            worth = self.reward + self.discount * self.ahead(values)
            if np.abs(self.values(worth) - values).max(initial=0) <= 1e-10 * np.abs(values).max(initial=0):
                break
            for _ in range(min(2**done - 1, _MOST_SWEEPS)):
                worth = self.reward + self.discount * self.ahead(self.values(worth))
        return worth

    def values(self, worth: Floats) -> Floats:
        """Each state's value, given each pair's."""
        return state_values(self.floor, self.state, self.offered, worth)

    def best_pairs(self, worth: Floats) -> Ints:
        """Each state's best pair, or -1 where none reaches the floor."""
        best = np.flatnonzero(self.offered & (worth == self.values(worth)[self.state]))
        chosen = np.full(len(self.floor), -1)
        chosen[self.state[best]] = best
        return chosen

    def _follow(self, chosen: Ints) -> Floats:
        """Each state's value if its chosen pair is always served: V = r + γPV."""
        planned = np.flatnonzero(chosen >= 0)
        reward, matrix = self.floor.copy(), np.eye(len(chosen))
        reward[planned] = self.reward[chosen[planned]]
        matrix[planned, planned] -= self.discount * self.stay[chosen[planned]]
        taken = np.flatnonzero((chosen[self.state] == np.arange(len(self.state)))[self.source])
        matrix[self.state[self.source[taken]], self.target[taken]] -= self.discount * self.chance[taken]
        return np.linalg.solve(matrix, reward)


def state_values(floor: Floats, state: Ints, offered: Bools, worth: Floats) -> Floats:
    values = floor.copy()
    np.maximum.at(values, state, np.where(offered, worth, -np.inf))
    return values
