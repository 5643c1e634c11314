"""Worlds whose every chance is known, so that each decision can be judged against the best one."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from armwise_policies.arrays import Floats


class Outcome(NamedTuple):
    chance: float
    next_state: str | None
    """None ends the journey with a final reward."""
    reward: float = 0.0


@dataclass(frozen=True)
class World:
    outcomes: dict[str, dict[str, list[Outcome]]]
    """By state and arm. With the chance that they leave over, the user goes away and nothing is reported."""
    starts: tuple[str, ...]
    max_reward: float
    steps: int
    """The most in one journey."""
    journeys: int = 1
    """One starts every second."""
    step_delay: float = 0.0
    """A step takes one second and an exponential delay with this mean."""
    reward_delay: float = 0.0
    window: float = 10.0
    discount: float = 0.95

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        return [(state, arm) for state, arms in self.outcomes.items() for arm in arms]

    @cached_property
    def regrets(self) -> Floats:
        """(steps, pairs): the total reward given up by serving a pair at that step of a journey."""
        return self._shortfalls(1.0, self.steps)[::-1]

    @cached_property
    def gaps(self) -> Floats:
        """For each pair: V*(s) − Q*(s, a) at the discount that policies are told."""
        return self._shortfalls(self.discount, self.steps)[-1]

    def _shortfalls(self, discount: float, steps: int) -> Floats:
        """By backward induction, with one step to go in the first row."""
        states = list(self.outcomes)
        own = np.array([states.index(state) for state, _ in self.pairs])
        reward, moves = np.zeros(len(own)), np.zeros((len(own), len(states)))
        for pair, (state, arm) in enumerate(self.pairs):
            for outcome in self.outcomes[state][arm]:
                reward[pair] += outcome.chance * outcome.reward
                if outcome.next_state:
                    moves[pair, states.index(outcome.next_state)] += outcome.chance
        firsts = own.searchsorted(np.arange(len(states)))
        values, shortfalls = np.zeros(len(states)), np.zeros((steps, len(own)))
        for shortfall in shortfalls:
            worth = reward + discount * moves @ values
            values = np.maximum.reduceat(worth, firsts)
            shortfall[:] = values[own] - worth
        return shortfalls


def six_arms() -> World:
    """Strehl and Littman (2008): the harder a room is to enter, the more staying in it pays."""
    entries, pays = (1, 0.15, 0.10, 0.05, 0.03, 0.01), (50, 133, 300, 800, 1660, 6000)
    arms = "123456"
    outcomes: dict[str, dict[str, list[Outcome]]] = {"hub": {}}
    for own, entry, pay in zip(arms, entries, pays, strict=True):
        room, staying = f"room {own}", "12346" if own == "1" else own
        outcomes["hub"][own] = [Outcome(entry, room), Outcome(1 - entry, "hub")]
        outcomes[room] = {
            arm: [Outcome(1, room, pay) if arm in staying else Outcome(1, "hub")] for arm in arms
        }
    return World(outcomes, starts=("hub",), max_reward=6000, steps=5000)


def river_swim() -> World:
    """Strehl and Littman (2008): a little downstream for certain, or much at the end of a hard swim."""
    outcomes = {}
    for place in range(6):
        back, here, ahead = str(max(place - 1, 0)), str(place), str(place + 1)
        outcomes[here] = {
            "left": [Outcome(1, back, 5 if place == 0 else 0)],
            "right": [Outcome(0.3, ahead), Outcome(0.1, back), Outcome(0.6, here)],
        }
    outcomes["5"]["right"] = [Outcome(0.3, "5", 10_000), Outcome(0.7, "4")]
    return World(outcomes, starts=("1", "2"), max_reward=10_000, steps=5000)


def funnel() -> World:
    """A coupon sells at once, but a tour, which pays nothing, leads to more sales two steps later."""
    outcomes = {
        "landing": {
            "coupon": [Outcome(0.12, None, 1), Outcome(0.2, "plans")],
            "tour": [Outcome(0.8, "plans")],
        },
        "plans": {"video": [Outcome(0.45, "checkout")], "table": [Outcome(0.7, "checkout")]},
        "checkout": {"wizard": [Outcome(0.4, None, 1)], "one-page": [Outcome(0.6, None, 1)]},
    }
    delays = {"step_delay": 30.0, "reward_delay": 120.0, "window": 3600.0}
    return World(outcomes, starts=("landing",), max_reward=1, steps=3, journeys=5000, **delays)
