"""What share of each cell's rewards should have arrived by now, going by the delays seen so far.

It is a first guess, which the fit of the levels corrects: an upload brings in young and old alike.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from armwise_policies.arrays import Floats
from armwise_policies.codec import stored
from armwise_policies.models.cells import LOG_DELAY, LOG_DELAY_SQUARED, REWARDS, SHOWN, TICK, Cells, Places

_LEAST_VARIANCE = 0.01
_LEAST_SHARE = 0.01
_SURPRISE_OF_A_STALL = 6.0
"""Silence counts as a stall once it is e⁶ times likelier under one than by chance."""
_PACE, _PACE_IN_A_STALL = 0.9, 0.1
"""What arrived before a silence was most often an upload, which leaves nothing on its way."""


@stored("clock")
@dataclass
class Clock:
    now: float = 0.0
    last_reward: float = 0.0
    longest_delay: float = TICK


class Arrivals(NamedTuple):
    heard: Floats
    """By cell: the share of its decisions that were made before a stall, or all if there is none."""
    log_share: Floats
    """By cell: the logarithm of the share of those decisions' rewards that should be in."""
    pace: float
    """How far that is expected to hold."""


def usual_delay(cells: Cells) -> float:
    rewards, log_delay = cells.sums[REWARDS].sum(), cells.sums[LOG_DELAY].sum()
    return float(np.exp(np.clip(log_delay / rewards, np.log(TICK), 20))) if rewards > 1e-9 else 50 * TICK


def chance_of_stall(rewards: Floats, part: Floats) -> float:
    """Given each arm's rewards, and the part of its exposure that came before the silence. 0 if slight."""
    # With an arm's rate unknown, its r rewards all fall in the first part x of its exposure with chance xʳ.
    chance = float(special.expit(-rewards @ np.log(part) - _SURPRISE_OF_A_STALL))
    return 0.0 if chance < 0.05 else chance


def arrivals(cells: Cells, places: Places, clock: Clock, window: float) -> Arrivals:
    curve, longest, bucket = _Curve.of(cells, places), min(clock.longest_delay, window), places.bucket
    age = clock.now - (cells.starts + cells.ends) / 2
    heard, share = np.ones(len(bucket)), curve.share(age[bucket], longest)

    # The same, had the pipeline stopped with the last reward. Nothing can come for a closed window.
    still_open = clock.now - cells.ends < window
    before = ((clock.last_reward - cells.starts + TICK) / (cells.ends - cells.starts + TICK)).clip(0, 1)
    age_then = clock.last_reward - (cells.starts + np.minimum(cells.ends, clock.last_reward)) / 2
    heard_then = np.where(still_open, before, 1)[bucket]
    share_then = curve.share(np.where(still_open, age_then, age)[bucket], longest)

    shown = cells.sums[SHOWN] + 1e-100
    part = (places.by_arm(shown * heard_then * share_then) + 1e-100) / (places.by_arm(shown * share) + 1e-100)
    stalled = chance_of_stall(places.by_arm(cells.sums[REWARDS]), part)
    if not stalled:
        return Arrivals(heard, np.log(share), _PACE)
    pace = _PACE + stalled * (_PACE_IN_A_STALL - _PACE)
    return Arrivals(heard + stalled * (heard_then - 1), np.log(share + stalled * (share_then - share)), pace)


class _Curve(NamedTuple):
    """A Weibull distribution of delays, given by the mean and the variance of their logarithm."""

    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, cells: Cells, places: Places) -> "_Curve":
        """One curve for all cells, but for arms whose rewards clearly keep a pace of their own."""
        common = cls.from_sums(cells.sums.sum(axis=1))
        bucket, rewards, log_delay = places.bucket, np.maximum(cells.sums[REWARDS], 0), cells.sums[LOG_DELAY]
        # Within buckets, since a young bucket can only have seen short delays.
        part = rewards / (np.bincount(bucket, rewards)[bucket] + 1e-9)
        lateness = places.by_arm(log_delay - part * np.bincount(bucket, log_delay)[bucket])
        chi_squared = lateness**2 / (common.variance * (places.by_arm(rewards * (1 - part)) + 0.1))
        if chi_squared.max() < 9:
            return common
        apart = (chi_squared / 9 - 1).clip(0, 1)
        own = cls.from_sums(np.array([places.by_arm(column) for column in cells.sums]))
        pairs = zip(common, own, strict=True)
        return cls(*((shared + apart * (mine - shared))[places.arm] for shared, mine in pairs))

    @classmethod
    def from_sums(cls, sums: Floats) -> "_Curve":
        rewards = np.maximum(sums[REWARDS], 1e-9)
        mean = sums[LOG_DELAY] / rewards
        return cls(mean, np.maximum(sums[LOG_DELAY_SQUARED] / rewards - mean**2, _LEAST_VARIANCE))

    def share(self, age: Floats, longest: float) -> Floats:
        return (self._cdf(np.maximum(age, TICK)) / self._cdf(longest)).clip(_LEAST_SHARE, 1)

    def _cdf(self, age: Floats | float) -> Floats:
        # The logarithm of a Weibull variable is Gumbel: its scale is √6/π deviations, its mode γ scales up.
        scales = (np.log(age) - self.mean) * (np.pi / np.sqrt(6 * self.variance)) - np.euler_gamma
        return 1e-12 - np.expm1(-np.exp(np.minimum(scales, 5)))
