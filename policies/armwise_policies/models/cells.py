"""Decisions and their rewards, summed by arm, by slot and by the bucket of time in which they were made.

Each fold opens buckets, and neighbours merge once there are too many. A bucket's width thus stays in
proportion to its age, whether an experiment lasts a second or a year, and no length has to be configured.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.codec import stored
from armwise_policies.events import Decisions
from armwise_policies.fields import MAX_SLATE

TICK = 1e-3
"""The resolution of the clock, in seconds."""
MOST_BUCKETS = 36
_FEWEST_BUCKETS = 8
_MERGES_AT_ONCE = 6
_MOST_CELLS = 20_000
_BUCKETS_PER_E_FOLD = 6

_SLOT_GROUP = np.searchsorted([1, 2, 3, 4, 5, 6, 8, 10, 14, 20, 30], np.arange(MAX_SLATE), side="right")
"""Slots far down a slate differ little from their neighbours, and share their cells."""
_ROW_BITS, _SLOT_BITS = 14, 4
_ROW_MASK, _BUCKET_SHIFT = (1 << _ROW_BITS) - 1, _ROW_BITS + _SLOT_BITS

SHOWN, REWARDS, LOG_DELAY, LOG_DELAY_SQUARED, SIZED, SIZE = range(6)
"""What a cell sums. Delays are summed over rewards. Only numeric rewards have the last two: their number
again, and their absolute sizes."""


class Places(NamedTuple):
    """Each cell's bucket, slot group and arm. Arms are counted among those that have a cell."""

    bucket: Ints
    slot: Ints
    arm: Ints
    buckets: int
    rows: Ints
    """Each of those arms' row in the table."""

    @property
    def arms(self) -> int:
        return len(self.rows)

    def by_arm(self, values: Floats) -> Floats:
        return np.bincount(self.arm, values, self.arms).astype(np.float64, copy=False)


@stored("cells")
@dataclass
class Cells:
    starts: Floats = field(default_factory=lambda: np.zeros(0))
    ends: Floats = field(default_factory=lambda: np.zeros(0))
    """The times of each bucket's first and last decision."""
    keys: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    """Each cell's bucket, slot group and arm row as the bits of one number, in rising order."""
    sums: Floats = field(default_factory=lambda: np.zeros((4, 0)))

    def places(self) -> Places:
        keys = self.keys.astype(np.intp)
        slot = keys >> _ROW_BITS & (1 << _SLOT_BITS) - 1
        row = keys & _ROW_MASK
        present = np.bincount(row) > 0
        return Places(
            keys >> _BUCKET_SHIFT, slot, present.cumsum()[row] - 1, len(self.starts), *present.nonzero()
        )

    def idle_since(self, time: float) -> Ints:
        """The rows of the arms whose cells are all in buckets that ended before this time."""
        row = self.keys & _ROW_MASK
        first_later = self.keys.searchsorted(self.ends.searchsorted(time) << _BUCKET_SHIFT)
        return np.setdiff1d(row[:first_later], row[first_later:])

    def add_decisions(self, decided: Decisions, weight: Floats) -> None:
        known = len(self.starts)
        self._open_buckets(decided.time)
        keys, place = np.unique(self._keys_of(decided), return_inverse=True)
        sums = np.zeros((len(self.sums), len(keys)))
        sums[SHOWN] = np.bincount(place, weight)
        self.keys, self.sums = np.concatenate([self.keys, keys]), np.concatenate([self.sums, sums], axis=1)
        if keys[0] >> _BUCKET_SHIFT < known:
            self._add_up_equal_keys()

    def add_rewards(self, of: Decisions, delay: Floats, weight: Floats) -> None:
        log_delay = np.log(np.maximum(delay, TICK))
        self._add(
            of, {REWARDS: weight, LOG_DELAY: weight * log_delay, LOG_DELAY_SQUARED: weight * log_delay**2}
        )

    def add_sizes(self, of: Decisions, weight: Floats, sizes: Floats) -> None:
        self.sums = grown(self.sums, SIZE + 1)
        self._add(of, {SIZED: weight, SIZE: sizes})

    def forget(self, rows: Ints) -> None:
        kept = ~np.isin(self.keys & _ROW_MASK, rows)
        self.keys, self.sums = self.keys[kept], self.sums.compress(kept, axis=1)

    @property
    def crowded(self) -> bool:
        buckets = len(self.starts)
        return buckets > MOST_BUCKETS or (buckets > _FEWEST_BUCKETS and len(self.keys) > _MOST_CELLS)

    def worth_keeping(self, now: float, delay: float) -> Ints:
        """The buckets that are left once the neighbours that span the least time for their age have merged.

        Buckets much younger than the usual `delay` have seen too few rewards to be worth keeping apart.
        """
        left = list(range(len(self.starts)))
        target = max(min(len(left), MOST_BUCKETS) - _MERGES_AT_ONCE, _FEWEST_BUCKETS - 2)
        oldest, newest = np.log(np.maximum(now - np.array([self.starts, self.ends]), 0) + delay).tolist()
        spans = [first - last for first, last in zip(oldest, newest[1:], strict=False)]
        while len(left) > target:
            at = spans.index(min(spans))
            del left[at + 1], oldest[at + 1], newest[at], spans[at]
            for pair in range(max(at - 1, 0), min(at + 1, len(spans))):
                spans[pair] = oldest[pair] - newest[pair + 1]
        return np.array(left)

    def merge(self, left: Ints, levels: Mapping[int, Floats]) -> None:
        """Merge each bucket that is not left into the one before it.

        A merged bucket has one level, so what its parts' levels differed by moves into the trials.
        `levels` has those logarithms by column, for the oldest buckets: those that no longer change.
        """
        merged = left.searchsorted(np.arange(len(self.starts)), side="right") - 1
        bucket = self.keys >> _BUCKET_SHIFT
        for column, known in levels.items():
            if len(known) and len(bucket):
                trials = np.abs(np.bincount(bucket, self.sums[column], len(merged))) + 1e-100
                self.sums[column] *= _relative_levels(known, trials, merged, left)[bucket]
        self.keys = self.keys + ((merged[bucket] - bucket) << _BUCKET_SHIFT).astype(np.int32)
        self.starts, self.ends = self.starts[left], np.maximum.reduceat(self.ends, left)
        self._add_up_equal_keys()

    def _add(self, of: Decisions, columns: Mapping[int, Floats]) -> None:
        if len(self.keys):
            keys = self._keys_of(of)
            place = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
            kept = self.keys[place] == keys
            for column, values in columns.items():
                np.add.at(self.sums[column], place, values * kept)

    def _open_buckets(self, times: Floats) -> None:
        if len(self.ends):
            times = times[times.searchsorted(self.ends[-1], side="right") :]
        if not len(times):
            return
        # A backlog gets the buckets that it would have had, had it been folded as it came.
        ages = np.log1p((times[-1] - times) / (50 * TICK))
        rank = (ages * _BUCKETS_PER_E_FOLD).astype(np.intp) if ages[0] > 1 else np.zeros(1, np.intp)
        last = (rank[1:] != rank[:-1]).nonzero()[0]
        self.starts = np.concatenate([self.starts, times[:1], times[last + 1]])
        self.ends = np.concatenate([self.ends, times[last], times[-1:]])

    def _keys_of(self, decisions: Decisions) -> Ints:
        bucket = self.starts[1:].searchsorted(decisions.time, side="right")
        keys = bucket << _BUCKET_SHIFT | _SLOT_GROUP[decisions.slot] << _ROW_BITS | decisions.row
        return keys.astype(np.int32)

    def _add_up_equal_keys(self) -> None:
        self.keys, place = np.unique(self.keys, return_inverse=True)
        self.sums = np.stack([np.bincount(place, column) for column in self.sums])


def _relative_levels(known: Floats, trials: Floats, merged: Ints, left: Ints) -> Floats:
    """Each bucket's level over that of the bucket it merges into. 1 where that cannot be trusted."""
    levels = np.append(known, np.full(len(merged) - len(known), np.nan))
    totals = np.bincount(merged, trials)
    gaps = levels - (np.bincount(merged, trials * levels) / totals)[merged]
    # A level far from its neighbours' is more likely a stall, whose rewards are still to come.
    factor = np.exp(np.where(np.maximum.reduceat(np.abs(gaps), left)[merged] < 0.7, gaps, 0))
    return factor * (totals / np.bincount(merged, trials * factor))[merged]
