"""The snapshot of a journey policy: a table of what each arm is worth in each state."""

import numpy as np

from armwise_policies.arm_table import ArmTable
from armwise_policies.arrays import Floats, objects
from armwise_policies.models.journeys.keys import look_up, pair_keys
from armwise_policies.models.journeys.table import Table
from armwise_policies.models.journeys.visits import MAX_PAIRS, Visits
from armwise_policies.snapshot import Ask, PerArm, Snapshot

_EXPLORE_WHEN_FULL = 0.1


class Plan(Snapshot):
    def __init__(self, visits: Visits, arms: ArmTable, worth: Floats, epsilon: float) -> None:
        super().__init__()
        self._index, self._pairs = visits.index.copy(), Table(visits.pairs.keys)
        self.states = self._index.keys()
        table = arms.copy()
        self._rows = PerArm(lambda offered: table.find(offered).astype(np.float64))
        # With no room for more pairs there are always untried ones, so they can no longer go first.
        full = len(visits.pairs) >= MAX_PAIRS
        self._explore = max(epsilon, _EXPLORE_WHEN_FULL * full)
        untried = -np.inf if full else np.inf
        # Single precision makes ties of values that differ only by rounding.
        self._scores = np.append(worth.clip(-1e30, 1e30), untried).astype(np.float32)

    def scores(self, ask: Ask) -> Floats:
        assert ask.states is not None
        state = look_up(self._index, objects(list(ask.states)))
        keys = pair_keys(state[:, None], self._rows(ask).astype(np.int64))
        return self._scores[self._pairs.find(keys)][:, :, None]

    def matching(self, ask: Ask) -> Floats:
        scores = self.scores(ask)[:, :, 0]
        return (scores == scores.max(axis=1, keepdims=True)).astype(np.float64)

    def explore(self, eligible: int) -> float:
        return self._explore
