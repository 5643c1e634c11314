"""The regression frozen for a moment: the mean and the standard deviation of each offered arm's score."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from armwise_policies.arms import Arm, Prior
from armwise_policies.arrays import Floats
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.context.links import Linear
from armwise_policies.models.context.regression import Regression
from armwise_policies.models.context.terms import Terms
from armwise_policies.rules import Rules
from armwise_policies.snapshot import Ask, PerArm

_CELLS_AT_ONCE = 1_000_000


class Belief:
    """Scores are for the top slot, and in units of the link's scale."""

    def __init__(self, knowledge: Knowledge, rules: Rules) -> None:
        model = knowledge.model(Regression)
        posterior = model.posterior
        self._table, self._link, self._typical = knowledge.arms.copy(), model.link(rules), posterior.typical
        if not (rules.binary or model.seats.squares.any()):  # Until there are rewards, priors give the scale.
            scale = max([abs(arm.prior.mean) for arm in rules.listed if arm.prior], default=0)
            self._link = Linear.of(1, 0, scale**2 or 1, 1)
        self._layout, self._arm_layout = model.layout, model.arm_layout
        self._own, self._shared, self._roots = posterior.own, posterior.shared, posterior.roots
        if not len(model.seats):
            self._shared = np.full_like(posterior.shared, self._link.centre)
        self._unseen_root = np.diag(np.sqrt(posterior.variances.columns[0]))
        self._seats = np.full(len(self._table) + 1, -1)
        self._seats[model.seats.row] = np.arange(len(model.seats))
        self._per_arm = PerArm(self._projections)
        self._arms: Sequence[Arm] = ()
        self._offer, self._offered = b"", np.zeros(0)
        self.rewards = float(model.cohorts.rewards.sum())

    def scores(self, ask: Ask) -> tuple[Floats, Floats]:
        """(size or 1, k) twice: means and standard deviations."""
        x = self._layout.matrix(Terms.of(ask.contexts or repeat(None, len(ask.offers)))).astype(np.float32)
        step = max(_CELLS_AT_ONCE // (ask.offers.shape[1] * x.shape[1]), 1)
        if len(ask.offers) > 1:  # Each request is scored on the arms of all in its piece.
            step = min(step, 32)
        pieces = [self._scores(ask, x, slice(start, start + step)) for start in range(0, len(x), step)]
        mean, deviation = np.concatenate(pieces, axis=1)
        return mean, deviation

    def headroom(self, score: Floats) -> Floats | float:
        """The chance of no click at this score. Amounts have no ceiling, so for them it is 1."""
        return 1 - self._link.mean(score + self._link.centre) if self._link.curved else 1.0

    def _scores(self, ask: Ask, x: Floats, piece: slice) -> Floats:
        if len(ask.offers) == 1:
            if ask.arms is not self._arms or ask.offers.tobytes() != self._offer:
                self._arms, self._offer, self._offered = ask.arms, ask.offers.tobytes(), self._per_arm(ask)[0]
            return _project(x[piece], self._offered)
        codes, place = np.unique(ask.offers[piece], return_inverse=True)
        scores = _project(x[piece], self._per_arm(Ask(ask.arms, codes[None]))[0])
        return scores[:, np.arange(len(place))[:, None], place]

    def _projections(self, arms: Sequence[Arm]) -> Floats:
        """(arms, 1 + columns, columns): the mean weights, and below them a root of their covariance."""
        arms = [self._table.describe(arm) for arm in arms]
        seat = self._seats[self._table.find(arms)]
        means = self._arm_layout.matrix(Terms.of(arm.features for arm in arms)) @ self._shared
        roots = np.repeat(self._unseen_root[None], len(arms), axis=0)
        known = np.flatnonzero(seat >= 0)
        means[known] = self._own[seat[known]]
        roots[known[:, None], *np.tril_indices(means.shape[1])] = self._roots[seat[known]]
        means[:, 0] -= self._link.centre
        projections = np.concatenate([means[:, None] / self._link.scale, roots], axis=1)
        for arm, projection in zip(arms, projections, strict=True):
            if arm.prior:
                self._heed(arm.prior, projection[0], projection[1:])
        return projections.clip(-1e9, 1e9).astype(np.float32)

    def _heed(self, prior: Prior, mean: Floats, root: Floats) -> None:
        """Update in place, as if `prior.weight` typical readers had averaged `prior.mean` (Potter's form)."""
        link = self._link
        reward = np.array(
            (prior.mean * prior.weight + 0.1) / (prior.weight + 0.2) if link.curved else prior.mean
        )
        precision = prior.weight * link.slope(reward) * link.scale**2 / link.dispersion
        along = root @ self._typical
        gain, shrink = root.T @ along, 1 / (1 + precision * (along @ along))
        mean += (
            gain
            * precision
            * shrink
            * ((link.score(reward) - link.centre) / link.scale - mean @ self._typical)
        )
        root -= np.outer(along, gain) * precision * shrink / (1 + np.sqrt(shrink))


def _project(x: Floats, projections: Floats) -> Floats:
    """(2, requests, arms)"""
    products = (x @ projections.reshape(-1, x.shape[1]).T).reshape(len(x), len(projections), -1)
    spread = products[:, :, 1:]
    return np.stack([products[:, :, 0], np.sqrt(np.einsum("rai,rai->ra", spread, spread))])
