"""Users walk through a world, served by the same `Experiment` that the service runs.

As in the service, events are folded in batches and one snapshot answers until the next fold. A fold is due
after 20 decisions, or once a pair's count has grown by a sixteenth: after every step while counts are small.
"""

import heapq
from collections import Counter, deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from armwise_lab.simulate.journeys.worlds import Outcome, World
from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats, Ints, objects
from armwise_policies.events import ABANDONED, FINAL, Decisions, Events, Rewarded, Settled, Stepped
from armwise_policies.experiment import Experiment
from armwise_policies.snapshot import Ask

_BATCH = 20
_GROWTH = 16


class Walked(NamedTuple):
    """One entry for each decision, in order of time."""

    pair: Ints
    """Pointing into `World.pairs`."""
    step: Ints
    reward: Floats


@dataclass(slots=True)
class _Decision:
    key: int
    time: float
    step: int
    pair: int
    probability: float
    reward: float = 0.0
    next_key: int = ABANDONED


def walk(world: World, experiment: Experiment, luck: Generator, rng: Generator) -> Walked:
    """`luck` decides what users do, and `rng` what the policy draws."""
    return _Walk(world, experiment, luck, rng).run()


class _Walk:
    def __init__(self, world: World, experiment: Experiment, luck: Generator, rng: Generator) -> None:
        self.world, self.experiment, self.luck, self.rng = world, experiment, luck, rng
        self.journey = experiment.settings.policy.journey
        # A policy that knows no states gets each state's arms under names of their own: a bandit per step.
        self.arms = [Arm(id=arm if self.journey else f"{state}: {arm}") for state, arm in world.pairs]
        self.states = objects([state for state, _ in world.pairs])
        self.offers = {state: np.flatnonzero(self.states == state)[None] for state in world.outcomes}
        self.made: list[_Decision] = []
        self.open: deque[_Decision] = deque()
        self.rewards: list[tuple[float, int]] = []
        self.stepped: list[_Decision] = []
        self.folded = 0
        self.counts: Counter[int] = Counter()
        self.fresh: Counter[int] = Counter()
        self.snapshot = experiment.snapshot(rng)
        self.drawn: dict[str, list[tuple[int, float]]] = {}

    def run(self) -> Walked:
        world = self.world
        opening = float(self.rng.integers(10**9))  # As in life, no two runs begin at the same moment.
        starts = self.luck.choice(world.starts, world.journeys).tolist()
        users = [(opening + second, -1, state) for second, state in enumerate(starts)]
        while users:
            now, after, state = heapq.heappop(users)
            decision = self._choose(now, state, self.made[after] if after >= 0 else None)
            if (next_state := self._respond(decision)) and decision.step + 1 < world.steps:
                heapq.heappush(users, (now + 1 + self._delay(world.step_delay), decision.key, next_state))
            pair = decision.pair
            if self.fresh.total() >= _BATCH or self.fresh[pair] * _GROWTH >= self.counts[pair]:
                self._fold(now)
        self._fold(now + world.window)
        return Walked(*(np.array([getattr(each, name) for each in self.made]) for name in Walked._fields))

    def _choose(self, now: float, state: str, after: _Decision | None) -> _Decision:
        if state not in self.drawn:  # A snapshot's draws are independent, so they can be made in advance.
            ask = Ask(
                self.arms, self.offers[state], _BATCH, states=[state] * _BATCH if self.journey else None
            )
            pairs, probabilities, _ = self.snapshot.decide(ask, self.rng)
            self.drawn[state] = list(zip(pairs[:, 0].tolist(), probabilities[:, 0].tolist(), strict=True))
        decision = _Decision(len(self.made), now, after.step + 1 if after else 0, *self.drawn[state].pop())
        if after:
            after.next_key = decision.key
            self.stepped.append(after)
        self.made.append(decision)
        self.open.append(decision)
        self.fresh[decision.pair] += 1
        return decision

    def _respond(self, decision: _Decision) -> str | None:
        """Draw what the user does, and return the state that they go on to."""
        outcome = self._outcome(*self.world.pairs[decision.pair])
        if outcome and outcome.reward:
            decision.reward = outcome.reward
            heapq.heappush(self.rewards, (decision.time + self._delay(self.world.reward_delay), decision.key))
            if outcome.next_state is None:
                decision.next_key = FINAL
        return outcome.next_state if outcome else None

    def _outcome(self, state: str, arm: str) -> Outcome | None:
        left = self.luck.random()
        for outcome in self.world.outcomes[state][arm]:
            if (left := left - outcome.chance) < 0:
                return outcome
        return None

    def _delay(self, mean: float) -> float:
        return min(self.luck.exponential(mean), self.world.window - 2) if mean else 0.0

    def _fold(self, now: float) -> None:
        decided, self.folded = self.made[self.folded :], len(self.made)
        events = Events(now=now, decided=self._columns(decided) if decided else None)
        events.rewarded = self._rewarded(now)
        events.stepped = self._stepped()
        events.settled = self._settled(now)
        self.experiment.fold(events)
        self.snapshot, self.drawn = self.experiment.snapshot(self.rng), {}
        self.counts.update(self.fresh)
        self.fresh.clear()

    def _rewarded(self, now: float) -> list[Rewarded]:
        due = []
        while self.rewards and self.rewards[0][0] <= now:
            due.append(heapq.heappop(self.rewards))
        paid = [self.made[key] for _, key in due]
        if not paid:
            return []
        self.stepped += [decision for decision in paid if decision.next_key == FINAL]
        value = np.array([decision.reward for decision in paid], np.float64)
        return [Rewarded(of=self._columns(paid), value=value, arrived=np.array([time for time, _ in due]))]

    def _stepped(self) -> Stepped | None:
        stepped, self.stepped = self.stepped, []
        if not stepped or not self.journey:
            return None
        keys = [decision.next_key for decision in stepped]
        pairs = [(None, None) if key == FINAL else self.world.pairs[self.made[key].pair] for key in keys]
        states, arms = (objects(list(column)) for column in zip(*pairs, strict=True))
        return Stepped(of=self._columns(stepped), next_state=states, next_arm=arms, next_key=np.array(keys))

    def _settled(self, now: float) -> Settled | None:
        closed = []
        while self.open and self.open[0].time + self.world.window <= now:
            closed.append(self.open.popleft())
        if not closed:
            return None
        reward = np.array([decision.reward for decision in closed], np.float64)
        keys = np.array([decision.next_key for decision in closed])
        return Settled(of=self._columns(closed), reward=reward, next_key=keys)

    def _columns(self, decisions: list[_Decision]) -> Decisions:
        pair = np.array([decision.pair for decision in decisions])
        return Decisions(
            arms=self.arms,
            arm=pair,
            time=np.array([decision.time for decision in decisions]),
            probability=np.array([decision.probability for decision in decisions]),
            key=np.array([decision.key for decision in decisions]),
            state=self.states[pair] if self.journey else None,
        )
