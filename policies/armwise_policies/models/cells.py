"""Decisions and their rewards, summed by arm, by slot and by the bucket of time in which they were made.

Each fold opens buckets, and neighbours merge once there are too many. A bucket's width thus stays in
proportion to its age, whether an experiment lasts a second or a year, and no length has to be configured.
"""

from dataclasses import dataclass, field

import numpy as np

from armwise_policies.arrays import Floats, Ints
from armwise_policies.codec import stored
from armwise_policies.events import Decisions
from armwise_policies.fields import MAX_SLATE

TICK = 1e-3
"""The resolution of the clock, in seconds."""
MOST_BUCKETS = 36
_FEWEST_BUCKETS = 8
_MOST_CELLS = 20_000
_BUCKETS_PER_E_FOLD = 6

_SLOT_GROUP = np.searchsorted([1, 2, 3, 4, 5, 6, 8, 10, 14, 20, 30], np.arange(MAX_SLATE), side="right")
"""Slots far down a slate differ little from their neighbours, and share their cells."""
_ROW_BITS, _SLOT_BITS = 14, 4
_BUCKET_SHIFT = _ROW_BITS + _SLOT_BITS

SHOWN, REWARDS, LOG_DELAY, LOG_DELAY_SQUARED = range(4)


@stored("cells")
@dataclass
class Cells:
    starts: Floats = field(default_factory=lambda: np.zeros(0))
    ends: Floats = field(default_factory=lambda: np.zeros(0))
    """The times of each bucket's first and last decision."""
    keys: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    """Each cell's bucket, slot group and arm row as the bits of one number, in rising order."""
    sums: Floats = field(default_factory=lambda: np.zeros((4, 0)))
    """(SHOWN ... LOG_DELAY_SQUARED, cells). Delays are summed over rewards."""

    def indices(self) -> tuple[Ints, Ints, Ints]:
        """Each cell's bucket, slot group and arm row."""
        keys = self.keys.astype(np.intp)
        return keys >> _BUCKET_SHIFT, keys >> _ROW_BITS & (1 << _SLOT_BITS) - 1, keys & (1 << _ROW_BITS) - 1

    def add_decisions(self, decided: Decisions, weight: Floats) -> None:
        known = len(self.starts)
        self._open_buckets(decided.time)
        keys, place = np.unique(self._keys_of(decided), return_inverse=True)
        sums = np.zeros((4, len(keys)))
        sums[SHOWN] = np.bincount(place, weight)
        self.keys, self.sums = np.concatenate([self.keys, keys]), np.concatenate([self.sums, sums], axis=1)
        if keys[0] >> _BUCKET_SHIFT < known:
            self._add_up_equal_keys()

    def add_rewards(self, of: Decisions, arrived: Floats, weight: Floats) -> None:
        if not len(self.keys):
            return
        place = np.minimum(self.keys.searchsorted(self._keys_of(of)), len(self.keys) - 1)
        log_delay = np.log(np.maximum(arrived - of.time, TICK))
        for column in (REWARDS, LOG_DELAY, LOG_DELAY_SQUARED):
            np.add.at(self.sums[column], place, weight)
            weight = weight * log_delay

    def forget(self, rows: Ints) -> None:
        kept = ~np.isin(self.indices()[2], rows)
        self.keys, self.sums = self.keys[kept], self.sums.compress(kept, axis=1)

    @property
    def crowded(self) -> bool:
        buckets = len(self.starts)
        return buckets > MOST_BUCKETS or (buckets > _FEWEST_BUCKETS and len(self.keys) > _MOST_CELLS)

    def coarsen(self, now: float, delay: float, levels: Floats) -> Ints:
        """Merge the neighbours that span the least time for their age. Returns which buckets are left.

        Buckets much younger than the usual `delay` have seen too few rewards to be worth keeping apart.
        `levels` are logarithms, and NaN where rewards may still change them.
        """
        left = np.arange(len(self.starts))
        target = max(min(len(left), MOST_BUCKETS) - 6, _FEWEST_BUCKETS - 2)
        oldest, newest = (np.log(now - times + delay).tolist() for times in (self.starts, self.ends))
        kept = left.tolist()
        spans = [first - last for first, last in zip(oldest, newest[1:], strict=False)]
        while len(kept) > target:
            at = spans.index(min(spans))
            del kept[at + 1], oldest[at + 1], newest[at], spans[at]
            for pair in range(max(at - 1, 0), min(at + 1, len(spans))):
                spans[pair] = oldest[pair] - newest[pair + 1]
        left = np.array(kept)
        self._merge(left, levels)
        return left

    def _merge(self, left: Ints, levels: Floats) -> None:
        """A merged bucket has one level, so what its parts' levels differed by moves into SHOWN."""
        merged = left.searchsorted(np.arange(len(self.starts)), side="right") - 1
        bucket = self.keys >> _BUCKET_SHIFT
        shown = np.bincount(bucket, self.sums[SHOWN], len(merged)) + 1e-100
        gaps = levels - (np.bincount(merged, shown * levels) / np.bincount(merged, shown))[merged]
        # A level far from its neighbours' is more likely a stall, whose rewards are still to come.
        trusted = np.maximum.reduceat(np.abs(gaps), left) < 0.5
        factor = np.exp(np.where(trusted[merged], gaps, 0))
        factor *= (np.bincount(merged, shown) / np.bincount(merged, shown * factor))[merged]
        self.sums[SHOWN] *= factor[bucket]
        self.keys = self.keys + ((merged[bucket] - bucket) << _BUCKET_SHIFT).astype(np.int32)
        self.starts, self.ends = self.starts[left], np.maximum.reduceat(self.ends, left)
        self._add_up_equal_keys()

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
