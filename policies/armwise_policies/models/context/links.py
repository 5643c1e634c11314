"""How a score η becomes an expected reward: logistic for clicks, as it is for sizes."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy.special import expit, logit

from armwise_policies.arrays import Floats

USUAL_CHANCE = 0.05
_SURE = 14.0
"""Log-odds are cut off here, so that no slope is 0."""


class Link(Protocol):
    @property
    def centre(self) -> float:
        """The score expected before any data."""

    @property
    def scale(self) -> float:
        """The unit of scores, in which priors are stated."""

    @property
    def dispersion(self) -> float:
        """A reward's variance is this times the slope."""

    @property
    def curved(self) -> bool: ...

    def mean(self, score: Floats) -> Floats: ...

    def slope(self, mean: Floats) -> Floats:
        """Of the mean against the score."""

    def score(self, mean: Floats) -> Floats: ...

    def mass(self, count: Floats, mean: Floats) -> Floats:
        """What the information in rows grows with: expected clicks, or for amounts decisions."""

    def stand_in(self, count: Floats, total: Floats, slope: Floats) -> Floats:
        """How many alike decisions have the same total mean and total slope as `count` unlike ones."""


class Logistic:
    centre = float(logit(USUAL_CHANCE))
    scale = dispersion = 1.0
    curved = True

    def mean(self, score: Floats) -> Floats:
        return expit(score.clip(-_SURE, _SURE))

    def slope(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def score(self, mean: Floats) -> Floats:
        return logit(mean)

    def mass(self, count: Floats, mean: Floats) -> Floats:
        return count * mean

    def stand_in(self, count: Floats, total: Floats, slope: Floats) -> Floats:
        return total / (1 - slope / total)


CLICKS = Logistic()


@dataclass(frozen=True)
class Linear:
    centre: float
    scale: float
    dispersion: float
    curved = False

    @classmethod
    def of(cls, decisions: float, total: float, squares: float, noise: float) -> Self:
        """Scaled to the rewards so far. `noise` is the share of their variance that features leave."""
        decisions = max(decisions, 1e-3)
        mean, square = total / decisions, squares / decisions
        variance = max(square - mean**2, square / (decisions + 1) ** 2, 1e-8 * square, 1e-180)
        return cls(mean, variance**0.5, variance * noise)

    def mean(self, score: Floats) -> Floats:
        return score

    def slope(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def score(self, mean: Floats) -> Floats:
        return mean

    def mass(self, count: Floats, mean: Floats) -> Floats:
        return count

    def stand_in(self, count: Floats, total: Floats, slope: Floats) -> Floats:
        return count
