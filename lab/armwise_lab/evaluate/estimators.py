"""Estimates of a policy's mean reward from rows that another policy chose, each with its interval.

A row's weight w is the candidate's probability of the logged arm over the logged probability. Formulas are
from Dudík, Langford and Li 2011 (IPS, doubly robust), Swaminathan and Joachims 2015 (self-normalised) and
Li, Chu, Langford and Wang 2011 (replay).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from armwise_policies.arrays import Floats, Ints

_NEGLIGIBLE = 1e-80
_LONGEST_STRETCH = 10
_RATE_MARGIN = 5
"""How much more often than the log as a whole its rarely chosen rows may be rewarded."""


class Extreme(NamedTuple):
    """A low or a high reward that a further row could well have."""

    reward: float
    rate: float
    """The greatest plausible share of rows with such a reward."""
    stretch: float = 1.0
    """How far the next record may pass the last: the largest reward over the median of the top 20."""


@dataclass(frozen=True)
class Estimate:
    estimate: float
    interval: tuple[float, float]


@dataclass
class Sample:
    weight: Floats
    reward: Floats
    decision: Ints
    """Ascending. Rows of one decision are not independent, so their errors are summed."""
    extremes: tuple[Extreme, Extreme]
    alpha: float = 0.05

    @cached_property
    def heaviest(self) -> float:
        return float(self.weight.max())

    @cached_property
    def effective_size(self) -> float:
        """Kish's (Σw)² / Σw²: as many unweighted rows would be as precise."""
        return float(self.weight.sum() ** 2 / (self.weight @ self.weight)) if self.heaviest else 0.0

    def ips(self) -> Estimate:
        """The mean of w·r."""
        return self._mean(self.weight * self.reward, lambda w, r: w * r)

    def self_normalised(self) -> Estimate:
        """Σw·r / Σw, with an interval by the delta method."""
        scale = float(self.weight.mean())
        value = float(self.weight @ self.reward / self.weight.sum())
        error = self._mean(self.weight * (self.reward - value), lambda w, r: w * (r - value))
        low, high = (value + (end - error.estimate) / scale for end in error.interval)
        return Estimate(value, (low, high))

    def doubly_robust(self, of_logged: Floats, of_candidate: Floats) -> Estimate:
        """The mean of q(candidate's choice) + w·(r − q(logged arm)), for a reward model q."""
        terms = of_candidate + self.weight * (self.reward - of_logged)
        return self._mean(terms, lambda w, r: of_candidate.mean() + w * (r - of_logged.mean()))

    def matched(self, rng: np.random.Generator) -> "Sample":
        """Replay: keep each row with probability w / max w, which leaves a log of the candidate's own."""
        keep = rng.random(len(self.weight)) * self.heaviest < self.weight
        return replace(
            self, weight=np.ones(keep.sum()), reward=self.reward[keep], decision=self.decision[keep]
        )

    def widened(self, found: Estimate, share: float) -> Estimate:
        """For a share of the candidate's choices that the log says nothing about."""
        least, most = (reward * min(rate, 1) for reward, rate, _ in self.extremes)
        (low, high), size = found.interval, abs(found.estimate)
        return Estimate(found.estimate, (low - share * (size - least), high + share * max(size, most)))

    @cached_property
    def _starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.decision, prepend=-1))

    @cached_property
    def _further(self) -> list[tuple[float, float]]:
        """The weight and reward of the further row at each end.

        The k heaviest rows are expected to hold at most k·rate extreme rewards, so a few stray heavy
        rows count for that part of their weight only.
        """
        heavy = np.sort(self.weight[self.weight > 0])[::-1]
        count = np.arange(1, len(heavy) + 1)
        return [
            (float((heavy * (count * rate).clip(max=1)).max()), reward) for reward, rate, _ in self.extremes
        ]

    def _mean(self, terms: Floats, term: Callable[[float, float], float]) -> Estimate:
        """Each end of the interval allows for one more row, with a heavy weight and an extreme reward.

        With rare rewards or uneven weights, the rows that matter most are the ones that a log tends to
        lack, and mean ± 1.96 standard errors is far too narrow. This is Gaffke's 2005 bound, which for
        unweighted clicks is Clopper and Pearson's.
        """
        mean = float(terms.mean())
        errors = terms - mean
        if len(self._starts) < len(errors):
            errors = np.add.reduceat(errors, self._starts)
        squares = errors * errors
        moments = len(errors), float(squares.sum()), float(squares @ errors)
        low, high = (term(*row) - mean for row in self._further)
        down, up = (extreme.stretch for extreme in self.extremes)
        unseen = min(low, down * errors.min()), max(high, up * errors.max())
        z, share = float(ndtri(1 - self.alpha / 2)), len(errors) / len(terms)
        below, above = _quantile(*moments, unseen[0], -z), _quantile(*moments, unseen[1], z)
        return Estimate(mean, (mean + share * min(below, 0), mean + share * max(above, 0)))


def _quantile(count: int, squares: float, cubes: float, further: float, z: float) -> float:
    """Of a mean under flat Dirichlet weights, over `count` centred values and one further.

    From the first three moments, by Wilson and Hilferty's approximation to a gamma of that skew.
    """
    n = count + 1
    mean = float(further) / n
    second = (squares + further**2) / n - mean**2
    third = (cubes + further**3) / n - 3 * mean * second - mean**3
    if second < _NEGLIGIBLE**2:
        return mean
    spread = (second / (n + 1)) ** 0.5
    skew = 2 * third / ((n + 1) * (n + 2)) / spread**3
    shifted = z - skew / 6
    return float(mean + spread * (shifted + skew * shifted**2 / 6 + skew**2 * shifted**3 / 108))


def extreme_rewards(reward: Floats) -> tuple[Extreme, Extreme]:
    """Σr² / Σr on each side of 0: the size of reward that makes up most of a total. 0 and 1 for clicks."""

    def extreme(side: Floats, otherwise: float) -> Extreme:
        if not len(side):
            return Extreme(otherwise, 1.0)
        size = float(side @ side / side.sum())
        largest = np.sort(np.abs(side))[-20:]
        rate = _RATE_MARGIN * float(side.sum()) / size / len(reward)
        return Extreme(size, rate, min(float(largest[-1] / np.median(largest)), _LONGEST_STRETCH))

    losses, gains = reward[reward < -_NEGLIGIBLE], reward[reward > _NEGLIGIBLE]
    return extreme(losses, 0.0), extreme(gains, 0.0 if len(losses) else 1.0)
