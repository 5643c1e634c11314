"""One regression frozen for a moment, which scores arms for readers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armwise_policies.arm_table import ArmTable
from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.models.context.conditions import conditions
from armwise_policies.models.context.links import Link
from armwise_policies.models.context.regression import Regression
from armwise_policies.models.context.scores import Scores
from armwise_policies.models.context.terms import Terms
from armwise_policies.snapshot import Ask, PerArm


class _Offer(NamedTuple):
    """The weights of some arms."""

    means: Floats
    variances: Floats
    """Of the arms without a seat."""
    along: Floats
    """The covariance times the average reader."""
    seated: Ints
    roots: Floats
    """Matrices R, where RᵀR is a covariance."""
    root_of_seated: Ints
    remembered: Floats
    """What earlier seats left, as an `observed` score."""


class Scorer:
    """Scores are for the top slot, measured from the link's centre in units of its scale."""

    def __init__(self, regression: Regression, link: Link, table: ArmTable) -> None:
        self.link, self.layout = link, regression.layout
        self._weights = _Weights(regression, link, table)
        self._weights_of, self._record_of = PerArm(self._weights.of), PerArm(self._weights.record)
        self._conditions_of = PerArm(self._weights.conditions) if table.changing else None
        self._last: tuple[Sequence[Arm], bytes, _Offer] | None = None

    def scores(self, ask: Ask, readers: Floats) -> Scores:
        """For an ask with one offer, and readers as the layout has them."""
        x, offer = np.concatenate([self._weights.typical[None], readers]), self._offer(ask)
        spread = (x @ offer.roots.reshape(-1, x.shape[1]).T).reshape(len(x), *offer.roots.shape[:2])
        variance = x**2 @ offer.variances.T
        variance[:, offer.seated] = np.einsum("rai,rai->ra", spread, spread)[:, offer.root_of_seated]
        scores = Scores(x @ offer.means.T, variance, x @ offer.along.T)
        if self._conditions_of:
            _add_conditions(scores, self._conditions_of(ask)[0], offer, spread)
        return scores.given(*offer.remembered) if offer.remembered[1].any() else scores

    def _offer(self, ask: Ask) -> _Offer:
        if not (self._last and self._last[0] is ask.arms and self._last[1] == ask.offers.tobytes()):
            means, variances, along = self._weights_of(ask)[0].swapaxes(0, 1)
            record = self._record_of(ask)[0].T
            seated = np.flatnonzero(record[0] >= 0)
            roots, seats = self._weights.roots, record[0, seated].astype(int)
            if len(seats) < 0.8 * len(roots):  # Otherwise a copy would cost more than it saves.
                roots, seats = roots[seats], np.arange(len(seats))
            offer = _Offer(means, variances, along, seated, roots, seats, record[1:])
            self._last = ask.arms, ask.offers.tobytes(), offer
        return self._last[2]


def _add_conditions(scores: Scores, columns: Floats, offer: _Offer, spread: Floats) -> None:
    """Add each arm's own columns to every reader's. The average reader has the average conditions already."""
    mean, variance, covariance = (each[1:] for each in scores)
    mean += np.vecdot(columns, offer.means)
    covariance += np.vecdot(columns, offer.along)
    variance += np.vecdot(columns**2, offer.variances)
    roots = offer.root_of_seated
    spread = spread[1:, roots] + np.matvec(offer.roots[roots], columns[offer.seated])
    variance[:, offer.seated] = np.vecdot(spread, spread)


class _Weights:
    """Apart from its `Scorer`, since a cycle of references would keep each old snapshot's megabytes alive."""

    def __init__(self, regression: Regression, link: Link, table: ArmTable) -> None:
        posterior, seats, width = regression.posterior, regression.seats, len(regression.layout)
        self._link, self._table, self._arm_layout = link, table, regression.arm_layout
        self._layout = regression.layout
        self._own, self.typical = posterior.own, posterior.typical.astype(np.float32)
        self._shared = posterior.shared if len(seats) else posterior.shared * 0 + link.centre
        self._variance, self._doubt = posterior.variances.columns[0], posterior.doubt
        self.roots = np.zeros((len(seats), width, width), np.float32)
        self.roots[:, np.tri(width, dtype=bool)] = posterior.roots
        self._seat_of_row = np.full(len(table) + 1, -1)
        self._seat_of_row[seats.row] = np.arange(len(seats))
        self._remembered = grown(regression.remembered, len(table) + 1)

    def of(self, arms: Sequence[Arm]) -> Floats:
        """(arms, 3, columns): the first three parts of an `_Offer`."""
        seat = self._seat_of_row[self._table.find(arms)]
        z = self._arm_layout.matrix(Terms.of(self._table.describe(arm).features for arm in arms))
        means, variances = z @ self._shared, self._variance + z[:, 1:] ** 2 @ self._doubt
        along, seated = variances * self.typical, seat >= 0
        roots = self.roots[seat[seated]]
        means[seated], along[seated] = self._own[seat[seated]], np.vecmat(roots @ self.typical, roots)
        means[:, 0] -= self._link.centre
        weights = np.stack([means / self._link.scale, variances, along], axis=1)
        return weights.clip(-1e9, 1e9).astype(np.float32)

    def conditions(self, arms: Sequence[Arm]) -> Floats:
        """(arms, columns): what each arm adds to a reader's columns."""
        columns = self._layout.matrix(Terms.of(conditions(arm, self._table) for arm in arms))
        columns[:, 0] = 0
        return columns

    def record(self, arms: Sequence[Arm]) -> Floats:
        """(arms, 3): each arm's seat or -1, and what its earlier seats left."""
        rows = self._table.find(arms)
        return np.column_stack([self._seat_of_row[rows], *observed(self._link, *self._remembered[rows].T)])


def observed(link: Link, decisions: Floats, total: Floats) -> tuple[Floats, Floats]:
    """The score that a total reward suggests, and its precision."""
    mean = (total + 0.1) / (decisions + 0.2) if link.curved else total / np.maximum(decisions, 1e-100)
    precision = decisions * link.slope(mean) * link.scale**2 / link.dispersion
    return (link.score(mean) - link.centre) / link.scale, precision
