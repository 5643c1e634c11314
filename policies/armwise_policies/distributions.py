"""Independent distributions, one for each arm, and the probability that each arm's draw is the highest."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from armwise_policies.arrays import Floats

_DEVIATIONS = np.linspace(-5, 5, 31)
_SHARED_POINTS = 48
_MOST_EXACT_ARMS = 200
_MOST_EVALUATIONS = 120_000
_MOST_EXACT_QUANTILES, _NODES = 2000, chebyshev.chebpts1(16)


class Distribution(ABC):
    """`outline` and `cdf` may use any rising function of the reward as their scale."""

    @abstractmethod
    def outline(self) -> "Normal":
        """Roughly where each arm lies."""

    @abstractmethod
    def cdf(self, points: Floats) -> Floats:
        """(arms, points)"""

    @abstractmethod
    def draws(self, size: int, rng: np.random.Generator) -> Floats:
        """(arms, size)"""

    def probability_best(self) -> Floats:
        """∫ fᵢ Πⱼ Fⱼ over the other arms j, to about 0.001.

        The maximum has the distribution G = Π Fⱼ. Each step of G along a grid is shared out in proportion
        to the arms' steps in log Fⱼ, so the result adds up to 1 and equal arms get equal shares.
        """
        points = _grid(self.outline())
        logs = np.log(self.cdf(points) + 1e-30)
        steps = -logs
        steps[:, :-1] += logs[:, 1:]
        np.maximum(steps, 1e-200, out=steps)
        total = steps.sum(axis=0)
        shares = steps @ (np.exp(logs.sum(axis=0) + total) * -np.expm1(-total) / total)
        return shares / shares.sum()


def _grid(outline: "Normal") -> Floats:
    """Points that resolve the upper envelope of the arms, the surest contender, and any crowd of them."""
    knots = outline.mean[:, None] + outline.deviation[:, None] * _DEVIATIONS
    surest = knots[knots[:, 0].argmax()]
    parts = [knots.max(axis=0), surest[1:]]
    if len(knots) <= _MOST_EXACT_ARMS:
        crowd = np.sort(knots[knots > surest[0]])
        parts.append(crowd[:: len(crowd) // _SHARED_POINTS + 1])
    points = np.unique(np.concatenate(parts))
    return points[:: len(points) * len(knots) // _MOST_EVALUATIONS + 1]


@dataclass(slots=True)
class Normal(Distribution):
    mean: Floats
    deviation: Floats

    def __post_init__(self) -> None:
        self.deviation = np.maximum(self.deviation, 1e-13 * np.abs(self.mean) + 1e-100)

    def outline(self) -> "Normal":
        return self

    def cdf(self, points: Floats) -> Floats:
        return special.ndtr((points - self.mean[:, None]) / self.deviation[:, None])

    def draws(self, size: int, rng: np.random.Generator) -> Floats:
        return self.mean[:, None] + self.deviation[:, None] * rng.standard_normal((len(self.mean), size))

    def quantile(self, level: float) -> Floats:
        return self.mean + self.deviation * special.ndtri(level)

    def scaled(self, spread: float) -> "Normal":
        return Normal(self.mean, self.deviation * spread)


@dataclass(slots=True)
class UpperHalf(Distribution):
    """The half of a normal distribution that lies above its middle."""

    middle: Floats
    deviation: Floats

    def outline(self) -> Normal:
        return Normal(self.middle + self.deviation * _DEVIATIONS[-1] / 2, self.deviation / 2)

    def cdf(self, points: Floats) -> Floats:
        heights = (points - self.middle[:, None]) / (np.sqrt(2) * self.deviation[:, None])
        return special.erf(np.maximum(heights, 0))

    def draws(self, size: int, rng: np.random.Generator) -> Floats:
        heights = np.abs(rng.standard_normal((len(self.middle), size)))
        return self.middle[:, None] + self.deviation[:, None] * heights


@dataclass(slots=True)
class Beta(Distribution):
    """Its outline and cdf are on the scale of log odds, which keeps rates near 0 and 1 apart."""

    alpha: Floats
    beta: Floats

    @property
    def mean(self) -> Floats:
        return self.alpha / (self.alpha + self.beta)

    def outline(self) -> Normal:
        shapes = np.stack([self.alpha, self.beta])
        trigamma = 1 / shapes**2 + 1 / (shapes + 0.5)
        return Normal(special.psi(self.alpha) - special.psi(self.beta), np.sqrt(trigamma.sum(axis=0)))

    def cdf(self, points: Floats) -> Floats:
        if len(self.alpha) > _MOST_EXACT_ARMS:
            return special.ndtr(self._normal_scores(points))
        return special.betainc(self.alpha[:, None], self.beta[:, None], special.expit(points))

    def draws(self, size: int, rng: np.random.Generator) -> Floats:
        return rng.beta(self.alpha[:, None], self.beta[:, None], (len(self.alpha), size))

    def quantile(self, level: float) -> Floats:
        """Interpolated for thousands of arms, to about 10⁻⁴ deviations: an exact one takes 1 to 3 µs."""
        if len(self.alpha) <= _MOST_EXACT_QUANTILES:
            return special.betaincinv(self.alpha, self.beta, level)

        def score(alpha: Floats, beta: Floats) -> Floats:
            """How far the quantile lies from the outline's mean, in its deviations, which varies little."""
            odds = special.betaincinv(alpha, beta, level) / special.betaincinv(beta, alpha, 1 - level)
            outline = Beta(alpha, beta).outline()
            return (np.log(odds) - outline.mean) / outline.deviation

        outline = self.outline()
        return special.expit(outline.mean + outline.deviation * _interpolated(score, self.alpha, self.beta))

    def scaled(self, spread: float) -> "Beta":
        return Beta(self.alpha / spread**2, self.beta / spread**2)

    def _normal_scores(self, points: Floats) -> Floats:
        """Paulson's (1942) cube-root approximation, for when there are too many arms to be exact."""
        a, b = 1 / (9 * self.alpha[:, None]), 1 / (9 * self.beta[:, None])
        root = np.cbrt(a / b) * np.exp(points.clip(-300, 300) / 3)
        return ((1 - b) * root - (1 - a)) / np.sqrt(b * root**2 + a)


def _interpolated(function: Callable[[Floats, Floats], Floats], x: Floats, y: Floats) -> Floats:
    """A smooth function of two positive numbers, from its values at Chebyshev nodes.

    They are laid out in the inverse fourth roots, which suits a function that levels off for large numbers.
    """

    def along(values: Floats) -> tuple[Floats, Floats]:
        """The nodes that span these values, and (values, nodes): each node's weight in each value."""
        roots, degree = values**-0.25, len(_NODES) - 1
        middle, radius = (roots.max() + roots.min()) / 2, np.ptp(roots) / 2 + 1e-9
        to_nodes = np.linalg.inv(chebyshev.chebvander(_NODES, degree))
        return (middle + radius * _NODES) ** -4, chebyshev.chebvander(
            (roots - middle) / radius, degree
        ) @ to_nodes

    (x_nodes, x_weights), (y_nodes, y_weights) = along(x), along(y)
    table = function(*np.meshgrid(x_nodes, y_nodes, indexing="ij"))
    interpolated: Floats = np.einsum("ij,ij->i", x_weights @ table, y_weights)
    return interpolated
