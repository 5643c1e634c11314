"""Confidence sequences: intervals for means and lifts that hold at all times at once.

Each mean gets a score interval as in Wilson (1927), whose critical value grows along Robbins' (1970) normal
mixture boundary. Two such intervals combine into one for a difference or a ratio by recovering their
variances (Zou and Donner 2008; Donner and Zou 2012). The guarantee is asymptotic; docs/verdicts.md has
the error rates in simulation.
"""

from typing import NamedTuple

import numpy as np

from armwise_policies.analysis.boundary import critical_square
from armwise_policies.analysis.contrasts import Contrasts
from armwise_policies.analysis.tail import ROUNDING, Tail
from armwise_policies.arrays import Floats
from armwise_policies.rules import Rules


class Bounded(NamedTuple):
    """Estimates, and the distances to their bounds. NaN where there is no evidence."""

    estimate: Floats
    below: Floats
    above: Floats

    @property
    def low(self) -> Floats:
        return self.estimate - self.below

    @property
    def high(self) -> Floats:
        return self.estimate + self.above

    def transposed(self) -> "Bounded":
        return Bounded(self.estimate.T, self.below.T, self.above.T)

    def negated(self, where: Floats) -> "Bounded":
        """Mirrored wherever `where` is negative."""
        flip = where < 0
        return Bounded(
            np.where(flip, -self.estimate, self.estimate),
            np.where(flip, self.above, self.below),
            np.where(flip, self.below, self.above),
        )


@np.errstate(all="ignore")
def means(contrasts: Contrasts, name: str, arms: int, rules: Rules) -> Bounded:
    """(arms, arms): at [i, j] the mean of arm i as against j, in the unit of the outcome's tail."""
    tail = contrasts.outcomes[name].tail
    weight, total, squared, squared_total, squared_squares = contrasts.table(name)[:, :arms, :arms]
    mean, size = total / weight, weight * weight / squared
    mean_square = squared_squares / squared
    variance = mean_square - mean * (2 * squared_total / squared - mean)
    variance = np.maximum(variance, ROUNDING * mean_square)

    metric = rules.metrics[name] if name else rules.reward
    binary = metric.kind == "binary"
    conversions = tail.information(binary=binary) / (1 / size + 1 / size.T)
    # Each of the other arms' lifts gets an equal part of alpha, and half of that on either side.
    firmness = size / critical_square(conversions, rules.verdict.alpha / max(arms - 1, 1))
    if binary:
        return Bounded(mean, _to_limit(firmness, variance, mean), _to_limit(firmness, variance, 1 - mean))
    return _amounts(mean, variance, firmness, tail, metric.cap or np.inf, rules.verdict.alpha)


def _amounts(
    mean: Floats, variance: Floats, firmness: Floats, tail: Tail, cap: float, alpha: float
) -> Bounded:
    """On each side the score interval, or the part of the mean that may be unseen, as far as a cap allows."""
    towards = np.array([mean, -mean])
    reach, unseen = (each[:, : len(mean), None] for each in (tail.reach(), tail.unseen(alpha)))
    # A decision can always go unrewarded, so 0 is within reach; and it is a limit if no value passes it.
    below, above = np.minimum(
        np.maximum(_unlimited(firmness, variance, np.maximum(reach, towards)), unseen),
        _unlimited(firmness, variance, cap / (tail.unit or 1.0) + towards),
    )
    negative, positive = tail.signs()
    return Bounded(
        mean,
        below if negative else _to_limit(firmness, variance, mean),
        above if positive else _to_limit(firmness, variance, -mean),
    )


def _unlimited(firmness: Floats, variance: Floats, reach: Floats) -> Floats:
    """The δ with firmness·δ² = variance + reach·δ.

    Were the true mean δ further out because values at `reach` have been missed, the variance would be that
    much larger. So a heavy tail widens the interval until enough of it has been seen.
    """
    return (reach + np.sqrt(reach * reach + 4 * firmness * variance)) / (2 * firmness)


def _to_limit(firmness: Floats, variance: Floats, room: Floats) -> Floats:
    """The same towards a limit `room` away: firmness·δ² = (1 − δ/room)·(variance + room·δ)."""
    return np.where(room > 0, _unlimited(firmness + 1, variance, room - variance / room), 0.0)


def differences(means: Bounded) -> Bounded:
    """At [i, j]: the mean of i less that of j."""
    other = means.transposed()
    return Bounded(
        means.estimate - other.estimate,
        np.hypot(means.below, other.above),
        np.hypot(means.above, other.below),
    )


@np.errstate(all="ignore")
def lifts(means: Bounded) -> Bounded:
    """At [i, j]: (i − j)/|j|. Without bounds for as long as the sign of j is in doubt."""
    sign = np.sign(means.estimate.T)
    top, base = means.negated(sign), means.transposed().negated(sign)
    ratio = top.estimate / base.estimate
    ratio[np.isinf(ratio)] = np.nan
    low, high = _lowest_ratio(top, base), -_lowest_ratio(top.negated(-abs(sign)), base)
    known = np.where(base.low >= 0, 1.0, np.nan)
    return Bounded(ratio - 1, known * (ratio - low), known * (high - ratio)).negated(sign)


def _lowest_ratio(top: Bounded, base: Bounded) -> Floats:
    """The lower root θ of (top − θ·base)² = top.below² + θ²·(base's distance on the side that lowers θ)²."""
    positive = top.low >= 0
    distance = np.where(positive, base.above, base.below)
    constant = top.estimate**2 - top.below**2
    product = top.estimate * base.estimate
    root = np.sqrt(distance**2 * constant + (top.below * base.estimate) ** 2)
    # Two forms of the same root, each where its denominator cannot cancel.
    above_zero = np.where(constant > 0, constant / (product + root), 0.0)
    return np.where(positive, above_zero, (product - root) / np.maximum(base.estimate**2 - distance**2, 0))
