"""What share of each cell's rewards should have arrived by now, going by the delays seen so far.

It is a first guess, which the fit of the levels corrects: an upload, for one, brings in young and old alike.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from armwise_policies.arrays import Floats, Ints
from armwise_policies.models.cells import LOG_DELAY, LOG_DELAY_SQUARED, REWARDS, SHOWN, TICK, Cells

_LEAST_VARIANCE = 0.01
_LEAST_SHARE = 0.01
_SURPRISE_OF_A_STALL = 6.0
"""Silence counts as a stall once it is e⁶ times likelier under one than by chance."""


class Arrivals(NamedTuple):
    heard: Floats
    """By cell: the share of its decisions that were made before a stall, or all if there is none."""
    log_share: Floats
    """By cell: the logarithm of the share of those decisions' rewards that should be in."""


def usual_delay(cells: Cells) -> float:
    _, rewards, log_delay, _ = cells.sums.sum(axis=1)
    return float(np.exp(np.clip(log_delay / rewards, np.log(TICK), 20))) if rewards > 1e-9 else 50 * TICK


def arrivals(
    cells: Cells, bucket: Ints, row: Ints, now: float, last_reward: float, window: float
) -> Arrivals:
    curve = _Curve.of(cells, bucket, row)
    age = now - (cells.starts + cells.ends) / 2
    share = curve.share(age[bucket], window)
    heard = np.ones(len(bucket))
    if (quiet := now - last_reward) > 0:
        still_open = now - cells.ends < window
        before = ((last_reward - cells.starts + TICK) / (cells.ends - cells.starts + TICK)).clip(0, 1)
        age_then = last_reward - (cells.starts + np.minimum(cells.ends, last_reward)) / 2
        heard_then = np.where(still_open, before, 1)[bucket]
        share_then = curve.share(np.where(still_open, age_then, age)[bucket], window)
        # With its rate unknown, r rewards all fall in the first part x of the exposure with chance xʳ.
        shown = cells.sums[SHOWN]
        part = (shown @ (heard_then * share_then) + 1e-100) / (shown @ share + 1e-100)
        stalled = special.expit(-cells.sums[REWARDS].sum() * np.log(part) - _SURPRISE_OF_A_STALL)
        if stalled > 0.05 and quiet > TICK:
            heard += stalled * (heard_then - 1)
            share += stalled * (share_then - share)
    return Arrivals(heard, np.log(share))


class _Curve(NamedTuple):
    """A Weibull distribution of delays, given by the mean and the variance of their logarithm."""

    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, cells: Cells, bucket: Ints, row: Ints) -> "_Curve":
        """One curve for all cells, but for arms whose rewards clearly keep a pace of their own."""
        common = cls.from_sums(cells.sums.sum(axis=1))
        rewards, log_delay = cells.sums[REWARDS], cells.sums[LOG_DELAY]
        # Within buckets, since a young bucket can only have seen short delays.
        part = rewards / (np.bincount(bucket, rewards)[bucket] + 1e-9)
        lateness = np.bincount(row, log_delay - part * np.bincount(bucket, log_delay)[bucket])
        chi_squared = lateness**2 / (common.variance * (np.abs(np.bincount(row, rewards * (1 - part))) + 0.1))
        if chi_squared.max() < 9:
            return common
        apart = (chi_squared / 9 - 1).clip(0, 1)
        own = cls.from_sums(np.stack([np.bincount(row, column) for column in cells.sums]))
        return cls(*((each + apart * (mine - each))[row] for each, mine in zip(common, own, strict=True)))

    @classmethod
    def from_sums(cls, sums: Floats) -> "_Curve":
        rewards = np.maximum(sums[REWARDS], 1e-9)
        mean = sums[LOG_DELAY] / rewards
        return cls(mean, np.maximum(sums[LOG_DELAY_SQUARED] / rewards - mean**2, _LEAST_VARIANCE))

    def share(self, age: Floats, window: float) -> Floats:
        """Of the rewards that come within the window."""
        return np.clip(self._cdf(np.maximum(age, TICK)) / self._cdf(window), _LEAST_SHARE, 1)

    def _cdf(self, age: Floats | float) -> Floats:
        # The logarithm of a Weibull variable is Gumbel: its scale is √6/π deviations, its mode γ scales up.
        scales = (np.log(age) - self.mean) * (np.pi / np.sqrt(6 * self.variance)) - np.euler_gamma
        return -np.expm1(-np.exp(np.minimum(scales, 5))) + 1e-12
