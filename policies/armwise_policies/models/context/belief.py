"""The regression frozen for a moment: the mean and the standard deviation of each offered arm's score."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.context.links import Linear, Link
from armwise_policies.models.context.regression import Regression
from armwise_policies.models.context.terms import Terms
from armwise_policies.rules import Rules
from armwise_policies.snapshot import Ask, PerArm

_CELLS_AT_ONCE = 1_000_000
_OFFERS_AT_ONCE = 32


class _Offer(NamedTuple):
    """The weights of some arms. Their covariance is RᵀR + diag(variances) − gain·gainᵀ."""

    means: Floats
    variances: Floats
    """For arms without a seat."""
    gains: Floats
    """For arms with a prior, or with a record from an earlier seat."""
    seated: Ints
    roots: Floats
    """R for each of the seated, one below the other."""

    def scores(self, x: Floats) -> Floats:
        """(2, requests, arms): means and standard deviations."""
        variance = x**2 @ self.variances.T - (x @ self.gains.T) ** 2
        spread = (x @ self.roots.T).reshape(len(x), len(self.seated), x.shape[1])
        variance[:, self.seated] += np.einsum("rai,rai->ra", spread, spread)
        return np.array([x @ self.means.T, np.sqrt(np.maximum(variance, 0))])


class Belief:
    """Scores are for the top slot, measured from the link's centre in units of its scale."""

    def __init__(self, knowledge: Knowledge, rules: Rules) -> None:
        model = knowledge.model(Regression)
        posterior, width = model.posterior, len(model.layout)
        self.rewards = float(model.cohorts.rewards.sum())
        self._table, self._link = knowledge.arms.copy(), _link(model, rules)
        self._layout, self._arm_layout, self._typical = model.layout, model.arm_layout, posterior.typical
        self._own = posterior.own
        self._shared = posterior.shared if len(model.seats) else posterior.shared * 0 + self._link.centre
        self._variance, self._doubt = posterior.variances.columns[0], posterior.doubt
        self._roots = np.zeros((len(model.seats), width, width), np.float32)
        self._roots[:, np.tri(width, dtype=bool)] = posterior.roots
        self._seat_of_row = np.full(len(self._table) + 1, -1)
        self._seat_of_row[model.seats.row] = np.arange(len(model.seats))
        self._remembered = grown(model.remembered, len(self._table) + 1)
        self._weights_of, self._seats_of = PerArm(self._weights), PerArm(self._seats)
        self._last: tuple[Sequence[Arm], bytes, _Offer] | None = None

    def scores(self, ask: Ask) -> tuple[Floats, Floats]:
        """(size or 1, k) twice: means and standard deviations."""
        x = self._layout.matrix(Terms.of(ask.contexts or repeat(None, len(ask.offers)))).astype(np.float32)
        step = (
            _CELLS_AT_ONCE // (ask.offers.shape[1] * x.shape[1]) if len(ask.offers) == 1 else _OFFERS_AT_ONCE
        )
        pieces = [self._scores(ask, x, slice(start, start + step)) for start in range(0, len(x), step)]
        mean, deviation = np.concatenate(pieces, axis=1)
        return mean, deviation

    def headroom(self, score: Floats) -> Floats | float:
        """The chance of no click at this score. Amounts have no ceiling, so for them it is 1."""
        return 1 - self._link.mean(score + self._link.centre) if self._link.curved else 1.0

    def _scores(self, ask: Ask, x: Floats, piece: slice) -> Floats:
        if len(ask.offers) == 1:
            return self._offer(ask).scores(x[piece])
        # One product over the arms of all these requests is quicker than one for each.
        codes, place = np.unique(ask.offers[piece], return_inverse=True)
        scores = self._offer(Ask(ask.arms, codes[None])).scores(x[piece])
        return scores[:, np.arange(len(place))[:, None], place]

    def _offer(self, ask: Ask) -> _Offer:
        if not (self._last and self._last[0] is ask.arms and self._last[1] == ask.offers.tobytes()):
            (means, variances, gains), seat = self._weights_of(ask)[0].swapaxes(0, 1), self._seats_of(ask)[0]
            seated = np.flatnonzero(seat >= 0)
            roots = self._roots[seat[seated].astype(int)].reshape(-1, means.shape[1])
            self._last = ask.arms, ask.offers.tobytes(), _Offer(means, variances, gains, seated, roots)
        return self._last[2]

    def _seats(self, arms: Sequence[Arm]) -> Any:
        return self._seat_of_row[self._table.find(arms)]

    def _weights(self, arms: Sequence[Arm]) -> Floats:
        """(arms, 3, columns): the means, variances and gains of an `_Offer`."""
        arms, seat = [self._table.describe(arm) for arm in arms], self._seats(arms)
        z, seated = self._arm_layout.matrix(Terms.of(arm.features for arm in arms)), seat >= 0
        means, variances = z @ self._shared, self._variance + z[:, 1:] ** 2 @ self._doubt
        means[seated], variances[seated] = self._own[seat[seated]], 0
        means[:, 0] -= self._link.centre
        means /= self._link.scale

        # A Kalman update for what is known beside the rows: so many typical readers averaged so much.
        priors = [
            (arm.prior.weight, arm.prior.weight * arm.prior.mean) if arm.prior else (0, 0) for arm in arms
        ]
        score, precision = self._as_observed(*(self._remembered[self._table.find(arms)] + priors).T)
        along, roots = variances * self._typical, self._roots[seat[seated]]
        along[seated] = np.vecmat(np.matvec(roots, self._typical.astype(np.float32)), roots)
        say = precision / (1 + precision * (along @ self._typical))
        means += along * (say * (score - means @ self._typical))[:, None]
        weights = np.stack([means, variances, along * np.sqrt(say)[:, None]], axis=1)
        return weights.clip(-1e9, 1e9).astype(np.float32)

    def _as_observed(self, decisions: Floats, total: Floats) -> tuple[Floats, Floats]:
        """The score that a total reward suggests, and its precision."""
        link = self._link
        mean = (total + 0.1) / (decisions + 0.2) if link.curved else total / np.maximum(decisions, 1e-100)
        precision = decisions * link.slope(mean) * link.scale**2 / link.dispersion
        return (link.score(mean) - link.centre) / link.scale, precision


def _link(model: Regression, rules: Rules) -> Link:
    """Until there are amounts to give the scale, the listed arms' priors do."""
    if rules.binary or model.seats.squares.any():
        return model.link(rules)
    largest = max([abs(arm.prior.mean) for arm in rules.listed if arm.prior], default=0)
    return Linear.of(decisions=1, total=0, squares=largest**2 or 1, noise=1)
