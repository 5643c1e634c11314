"""Decisions and rewards over time, and how late rewards arrive, in at most about 30 KB."""

from dataclasses import dataclass, field

import numpy as np

from armwise_policies.analysis.tally import Tally
from armwise_policies.arm_table import ArmTable
from armwise_policies.arrays import Floats, Ints
from armwise_policies.codec import stored
from armwise_policies.events import Decisions, Events
from armwise_policies.rules import DAY, Rules

MAX_BUCKETS = 120
MAX_FOLLOWED = 12

SHOWN, EARNED = range(2)
OTHERS, HOLDOUT, FIRST_ARM = range(3)
"""The lanes: the arms that are not followed, the decisions held out, and then one for each followed arm."""

_MINUTE, _HOUR = 60, 3_600
DELAY_LIMITS = np.array(
    [0.25, 0.5, 1, 2, 3, 5, 10, 20, 30]
    + [_MINUTE * each for each in (1, 2, 3, 5, 10, 20, 30)]
    + [_HOUR * each for each in (1, 2, 3, 6, 12)]
    + [DAY * each for each in (1, 2, 3, 5, 7, 14, 30, 60, 90)]
)
_WIDENING = {1: 5, 10: 3, _MINUTE: 5, 10 * _MINUTE: 3, _HOUR: 3}
"""How many buckets of a length make one of the next, where not two. So lengths stay round."""

_SAMPLE = 512
_LEAD, _LUCK = 4, 4
"""To take a lane, an arm must be seen `_LEAD` times as often as its holder, with `_LUCK` added to that."""


@stored("timeline")
@dataclass
class Timeline(Tally):
    """Buckets of equal length from the first decision on, which merge when there are too many.

    A reward counts in the bucket of its decision. A few arms have a lane of their own: at first those that
    came first, and later those that take the traffic. Each bucket's sum over the lanes is exact.
    """

    step: int = 1
    first: int = 0
    """The first bucket starts at `first · step` seconds."""
    sums: Floats = field(default_factory=lambda: np.zeros((2, FIRST_ARM, 0)))
    """(SHOWN or EARNED, lanes, buckets)"""
    followed: list[str] = field(default_factory=list)
    since: Floats = field(default_factory=lambda: np.full(FIRST_ARM + MAX_FOLLOWED, -np.inf))
    """By lane: its arm's decisions before this time are among `OTHERS`."""
    sample: Ints = field(default_factory=lambda: np.zeros(0, np.int16))
    """The rows of some recent decisions."""
    delays: Floats = field(default_factory=lambda: np.zeros(len(DELAY_LIMITS)))
    """The rewards that took up to each of `DELAY_LIMITS`, and longer than the limit before."""

    def fold(self, events: Events, arms: ArmTable, rules: Rules) -> None:
        if decided := events.decided:
            self._reach(decided.time[0], decided.time[-1])
            if len(self.followed) < min(len(arms), MAX_FOLLOWED):
                self._fill_lanes(decided, arms)
            if len(arms) > MAX_FOLLOWED:
                self._watch(decided, arms)
            self._add(SHOWN, decided, decided.count, arms)
        for rewarded in events.rewarded:
            if not rewarded.metric and self.sums.size:
                self._add(EARNED, rewarded.of, rewarded.of.count * rewarded.value, arms)
                places = DELAY_LIMITS[:-1].searchsorted(rewarded.arrived - rewarded.of.time)
                self.delays += np.bincount(places, rewarded.of.count, len(DELAY_LIMITS))

    def _reach(self, earliest: float, latest: float) -> None:
        """Have buckets up to the latest time."""
        if not self.sums.size:
            self.first = int(earliest // self.step)
        while (needed := int(latest // self.step) - self.first + 1) > MAX_BUCKETS:
            self._widen(_WIDENING.get(self.step, 2))
        if needed > self.sums.shape[2]:
            self.sums = np.pad(self.sums, [(0, 0), (0, 0), (0, needed - self.sums.shape[2])])

    def _widen(self, factor: int) -> None:
        self.first, before = divmod(self.first, factor)
        padded = np.pad(self.sums, [(0, 0), (0, 0), (before, -(before + self.sums.shape[2]) % factor)])
        self.sums = padded.reshape(*padded.shape[:2], padded.shape[2] // factor, factor).sum(axis=3)
        self.step *= factor

    def _add(self, what: int, decisions: Decisions, amounts: Floats | Ints, arms: ArmTable) -> None:
        table = self.sums[what]
        lane_of_row = np.zeros(len(arms), np.intp)
        for lane, arm_id in enumerate(self.followed, FIRST_ARM):
            if (row := arms.rows.get(arm_id)) is not None:
                lane_of_row[row] = lane
        lanes = lane_of_row[decisions.row]
        lanes *= decisions.time >= self.since[lanes]
        lanes[decisions.holdout] = HOLDOUT
        buckets = (decisions.time / self.step).astype(np.intp) - self.first
        cells = lanes * table.shape[1] + np.minimum(np.maximum(buckets, 0), table.shape[1] - 1)
        table += np.bincount(cells, amounts, table.size).reshape(table.shape)

    def _fill_lanes(self, decided: Decisions, arms: ArmTable) -> None:
        served = np.bincount(decided.row, decided.count)
        busiest = np.argsort(-served, kind="stable")[: min(np.count_nonzero(served), MAX_FOLLOWED)]
        new = [arms.ids[row] for row in busiest.tolist() if arms.ids[row] not in self.followed]
        if new := new[: MAX_FOLLOWED - len(self.followed)]:
            self.followed += new
            self.sums = np.pad(self.sums, [(0, 0), (0, len(new)), (0, 0)])

    def _watch(self, decided: Decisions, arms: ArmTable) -> None:
        """A busy arm takes the lane of a far quieter one: of those, the one with the least to show.

        Counting every arm would take 80 KB, and a sample finds the busy ones as well.
        """
        self.sample = np.concatenate([self.sample, decided.row[-_SAMPLE:].astype(np.int16)])
        if len(self.sample) < _SAMPLE:
            return
        # The last count is 0, and stands for the arms that have been retired.
        seen, self.sample = np.bincount(self.sample, minlength=len(arms) + 1), self.sample[:0]
        to_beat = _LEAD * (seen[[arms.rows.get(arm_id, -1) for arm_id in self.followed]] + _LUCK)
        for row in (seen > to_beat.min()).nonzero()[0].tolist():
            if arms.ids[row] not in self.followed and len(quiet := np.flatnonzero(seen[row] > to_beat)):
                place = quiet[self.sums[SHOWN, FIRST_ARM + quiet].sum(axis=1).argmin()]
                self._follow(arms.ids[row], FIRST_ARM + place, decided.time[0])
                to_beat[place] = _LEAD * seen[row]

    def _follow(self, arm_id: str, lane: int, time: float) -> None:
        self.sums[:, OTHERS] += self.sums[:, lane]
        self.sums[:, lane] = 0
        self.followed[lane - FIRST_ARM], self.since[lane] = arm_id, time
