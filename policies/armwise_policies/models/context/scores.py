"""One regression frozen for a moment, and the scores that it gives to arms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armwise_policies.arm_table import ArmTable
from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.models.context.links import Link
from armwise_policies.models.context.regression import Regression
from armwise_policies.models.context.terms import Terms
from armwise_policies.snapshot import Ask, PerArm


class Scores(NamedTuple):
    """Normal beliefs, each array (1 + requests, arms). The first row is the average reader's."""

    mean: Floats
    variance: Floats
    covariance: Floats
    """With the first row."""

    def given(self, observed: Floats, precision: Floats) -> "Scores":
        """A Kalman update, for each arm's score with the average reader being observed so precisely."""
        mean, variance, covariance = self
        gain = covariance * precision / (1 + precision * variance[0])
        return Scores(
            mean + gain * (observed - mean[0]), variance - gain * covariance, covariance - gain * variance[0]
        )

    def mapped(self, mean: Floats, slope: Floats) -> "Scores":
        """A function of the scores with these values and slopes, by the delta method."""
        return Scores(mean, self.variance * slope**2, self.covariance * slope * slope[0])

    def times(self, other: "Scores") -> "Scores":
        """The product with independent scores."""
        mine, theirs = self.mapped(self.mean * other.mean, other.mean), other.mapped(self.mean, self.mean)
        return Scores(mine.mean, mine.variance + theirs.variance, mine.covariance + theirs.covariance)


class _Offer(NamedTuple):
    """The weights of some arms. Their covariance is RᵀR + diag(variances)."""

    means: Floats
    variances: Floats
    """For arms without a seat."""
    along: Floats
    """The covariance times the average reader."""
    seated: Ints
    roots: Floats
    """R for each of the seated, one below the other."""
    remembered: Floats
    """(2, arms): what earlier seats left, as `Scorer.as_observed`."""


class Scorer:
    """Scores are for the top slot, measured from the link's centre in units of its scale."""

    def __init__(self, regression: Regression, link: Link, table: ArmTable) -> None:
        posterior, seats, width = regression.posterior, regression.seats, len(regression.layout)
        self.link, self._table = link, table
        self.layout, self._arm_layout = regression.layout, regression.arm_layout
        self._own, self._typical = posterior.own, posterior.typical.astype(np.float32)
        self._shared = posterior.shared if len(seats) else posterior.shared * 0 + link.centre
        self._variance, self._doubt = posterior.variances.columns[0], posterior.doubt
        self._roots = np.zeros((len(seats), width, width), np.float32)
        self._roots[:, np.tri(width, dtype=bool)] = posterior.roots
        # These three go by row of the table. An unseen arm's row of -1 points to a spare one.
        self._seat, self.heard = np.full(len(table) + 1, -1), np.zeros(len(table) + 1)
        self._seat[seats.row], self.heard[seats.row] = np.arange(len(seats)), seats.heard
        self._remembered = grown(regression.remembered, len(table) + 1)
        self._weights_of, self._rows_of = PerArm(self._weights), PerArm(lambda arms: table.find(arms) * 1.0)
        self._last: tuple[Sequence[Arm], bytes, _Offer] | None = None

    def scores(self, ask: Ask, x: Floats) -> Scores:
        """For an ask with one offer, and readers as the layout has them."""
        x, offer = np.vstack([self._typical, x], dtype=np.float32), self._offer(ask)
        spread = (x @ offer.roots.T).reshape(len(x), len(offer.seated), x.shape[1])
        variance = x**2 @ offer.variances.T
        variance[:, offer.seated] = np.einsum("rai,rai->ra", spread, spread)
        scores = Scores(x @ offer.means.T, variance, x @ offer.along.T)
        return scores.given(*offer.remembered) if offer.remembered[1].any() else scores

    def as_observed(self, decisions: Floats, total: Floats) -> Floats:
        """(2, arms): the score that a total reward suggests, and its precision."""
        link = self.link
        mean = (total + 0.1) / (decisions + 0.2) if link.curved else total / np.maximum(decisions, 1e-100)
        precision = decisions * link.slope(mean) * link.scale**2 / link.dispersion
        return np.array([(link.score(mean) - link.centre) / link.scale, precision])

    def _offer(self, ask: Ask) -> _Offer:
        if not (self._last and self._last[0] is ask.arms and self._last[1] == ask.offers.tobytes()):
            (means, variances, along), rows = (
                self._weights_of(ask)[0].swapaxes(0, 1),
                self._rows_of(ask)[0].astype(int),
            )
            seated = np.flatnonzero(self._seat[rows] >= 0)
            roots = self._roots[self._seat[rows[seated]]].reshape(-1, means.shape[1])
            offer = _Offer(
                means, variances, along, seated, roots, self.as_observed(*self._remembered[rows].T)
            )
            self._last = ask.arms, ask.offers.tobytes(), offer
        return self._last[2]

    def _weights(self, arms: Sequence[Arm]) -> Floats:
        """(arms, 3, columns): the first three parts of an `_Offer`."""
        seat = self._seat[self._table.find(arms)]
        z = self._arm_layout.matrix(Terms.of(self._table.describe(arm).features for arm in arms))
        means, variances = z @ self._shared, self._variance + z[:, 1:] ** 2 @ self._doubt
        along, seated = variances * self._typical, seat >= 0
        roots = self._roots[seat[seated]]
        means[seated], along[seated] = self._own[seat[seated]], np.vecmat(roots @ self._typical, roots)
        means[:, 0] -= self.link.centre
        return (
            np.stack([means / self.link.scale, variances, along], axis=1).clip(-1e9, 1e9).astype(np.float32)
        )
