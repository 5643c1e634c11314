"""Exact lifetime counts, never faded, which take in retired arms too."""

from dataclasses import dataclass, field

import numpy as np

from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.codec import stored
from armwise_policies.events import Decisions, Events

SHOWN, REWARDS, REWARD_SUM = range(3)


@stored("totals")
@dataclass
class Totals:
    decisions: int = 0
    """A slate counts once here, and once for each of its arms in `by_outcome`."""
    settled: int = 0
    with_context: int = 0
    by_outcome: dict[str, Floats] = field(default_factory=dict)
    """By metric, "" for the reward: (1 + arms, 3). Row 0 sums the retired arms; only "" counts `SHOWN`."""

    @property
    def rewards(self) -> int:
        return int(self.overall()[REWARDS])

    @property
    def pending(self) -> int:
        return self.decisions - self.settled

    def fold(self, events: Events, arms: int) -> None:
        if decided := events.decided:
            self.decisions += _count(decided)
            self._add("", SHOWN, decided, decided.count, arms)
            if decided.context is not None:
                self.with_context += _count(decided.where(decided.context.astype(bool)))
        for rewarded in events.rewarded:
            self._add(rewarded.metric, REWARDS, rewarded.of, rewarded.of.count, arms)
            self._add(rewarded.metric, REWARD_SUM, rewarded.of, rewarded.of.count * rewarded.value, arms)
        if events.settled:
            self.settled += _count(events.settled.of)

    def retire(self, rows: Ints, arms: int) -> None:
        for metric in self.by_outcome:
            table = self._table(metric, arms)
            table[0] += table[rows + 1].sum(axis=0)
            table[rows + 1] = 0

    def of(self, rows: Ints, metric: str = "") -> Floats:
        """(rows, 3) for these rows of the arm table, all 0 for an arm that has none."""
        table = grown(self.by_outcome.get(metric, np.zeros((1, 3))), int(rows.max(initial=0)) + 2)
        return np.where(rows[:, None] >= 0, table[rows + 1], 0.0)

    def retired(self) -> Floats:
        row: Floats = self.by_outcome.get("", np.zeros((1, 3)))[0]
        return row

    def overall(self, metric: str = "") -> Floats:
        sums: Floats = self.by_outcome.get(metric, np.zeros((1, 3))).sum(axis=0)
        return sums

    def _table(self, metric: str, arms: int) -> Floats:
        table = self.by_outcome[metric] = grown(self.by_outcome.get(metric, np.zeros((0, 3))), 1 + arms)
        return table

    def _add(self, metric: str, column: int, decisions: Decisions, amounts: Floats | Ints, arms: int) -> None:
        self._table(metric, arms)[:, column] += np.bincount(decisions.row + 1, amounts, 1 + arms)


def _count(decisions: Decisions) -> int:
    return int(decisions.count[decisions.slot == 0].sum())
