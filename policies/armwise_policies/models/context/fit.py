"""The Laplace approximation: Newton's method for the weights, and empirical Bayes for their prior.

    score = x·own[arm] + level[cohort]        own[arm] ~ N(z[arm]·shared, variance)

z is an arm's features, led by a constant. So `shared[0]` is what all arms have in common, and the other rows
are what arm features say about an arm's weights.
"""

from dataclasses import dataclass, field

import numpy as np

from armwise_policies.arrays import Floats, Ints
from armwise_policies.codec import stored
from armwise_policies.models.context.design import Design
from armwise_policies.models.context.layout import Layout
from armwise_policies.models.context.links import Link
from armwise_policies.models.context.newton import Newton, Parts, covariance_roots
from armwise_policies.models.context.pool import Pool
from armwise_policies.models.context.rows import lower_halves, padded
from armwise_policies.models.context.variances import Variances

_MOST_STEPS = 10
_LONGEST_STEP = 2.0
"""In log-odds. A longer one may land where the curve is flat, and the next one as far on the other side."""
_CLOSE_ENOUGH = 0.05
"""A step that moves the typical score by less than this is the last."""


@stored("context.posterior")
@dataclass
class Posterior:
    """Its arrays are replaced, never written to, so a snapshot may keep them."""

    own: Floats = field(default_factory=lambda: np.zeros((0, 1)))
    shared: Floats = field(default_factory=lambda: np.zeros((1, 1)))
    roots: Floats = field(default_factory=lambda: np.zeros((0, 1), np.float32))
    """The lower half of each seat's R, where RᵀR is the covariance of `own`, in units of the link's scale."""
    doubt: Floats = field(default_factory=lambda: np.zeros((0, 1)))
    """The variance of `shared[1:]`, in the same units. `shared[0]` moves all arms alike, so it needs none."""
    variances: Variances = field(default_factory=Variances)
    noise: float = 1.0
    """For amounts: the share of their variance that the features do not explain."""
    typical: Floats = field(default_factory=lambda: np.ones(1))
    """The features of the average reader."""

    def rearrange(self, seats: Ints, columns: Ints, size: int, layout: Layout) -> None:
        """Keep these seats and columns, and add new ones. It takes a `Fit` to make the rest match."""
        self.shared = padded(self.shared[:, columns], (len(self.shared), len(layout)))
        self.own = padded(self.own[np.ix_(seats, columns)], (size, len(layout)))
        self.own[len(seats) :] = self.shared[0]
        self.roots = padded(self.roots[seats], (size, self.roots.shape[1]))
        self.variances = self.variances.rearranged(columns, layout)


@dataclass
class Fit:
    """One update of a posterior and of the cohorts' levels, both in place."""

    posterior: Posterior
    level: Floats
    design: Design
    pool: Pool
    z: Floats
    layout: Layout
    link: Link

    def run(self, squares: float) -> None:
        """`squares` is the sum of the squared rewards."""
        posterior, design, link = self.posterior, self.design, self.link
        if not link.curved:  # The scale of the rewards may have fallen by any factor since the last fit.
            reach = abs(link.centre) + 100 * link.scale
            posterior.own, posterior.shared = (each.clip(-reach, reach) for each in self._weights()[:2])
            self.level.clip(-reach, reach, out=self.level)
        for steps_left in reversed(range(_MOST_STEPS)):
            newton, moved = self._step()
            if moved < _CLOSE_ENOUGH or not steps_left:
                self._keep_covariances(newton)
                break
            del newton  # Its matrices are most of a fit's memory.
        count = design.rows.count + 1e-30
        posterior.typical = (count / count.sum()).astype(np.float32) @ design.x * ~self.layout.slots
        if not link.curved:  # At the least-squares solution, Σ residual² = Σ reward² − Σ reward · score.
            left = squares - design.rows.reward @ self._scores() - np.vdot(self.pool.pull, posterior.own)
            posterior.noise = np.clip((left / link.scale**2 + 10) / (count @ design.arrived + 10), 1e-3, 1)

    def _keep_covariances(self, newton: Newton) -> None:
        """An arm is also as uncertain as what its features say, or a whole topic could go untried."""
        roots, doubt, scale = newton.roots, newton.doubt[1:], self.link.scale
        if len(doubt):
            variance = 1 / newton.precision.own + self.z[:, 1:] ** 2 @ doubt
            roots = covariance_roots(newton.hessians, 1 / variance)
        self.posterior.roots = (lower_halves(roots) / scale).astype(np.float32)
        self.posterior.doubt = doubt / scale**2

    def _weights(self) -> Parts:
        return Parts(self.posterior.own, self.posterior.shared, self.level)

    def _scores(self) -> Floats:
        return self.design.times(self.posterior.own) + self.design.rows.shift + self.level[self.design.cohort]

    def _departures(self) -> Parts:
        """How far each unknown is from its prior mean."""
        own, shared, level = self._weights()
        centred = shared.copy()
        centred[0, 0] -= self.link.centre
        return Parts(own - self.z @ shared, centred, level)

    def _step(self) -> tuple[Newton, float]:
        """Move the weights, then the variances. Returns the equations solved, and how far they moved."""
        posterior, design, link, score = self.posterior, self.design, self.link, self._scores()
        mean = link.mean(score)
        slope = link.slope(mean)
        # Quasi-likelihood for a mean of arrived · μ: rewards that are still on their way add variance.
        trust = slope / (link.dispersion * slope + (1 - design.arrived) * mean**2)
        exposure = trust * design.arrived * design.rows.count
        residual, curvature = trust * design.rows.reward - exposure * mean, exposure * slope

        newton, gradient = self._equations(mean, residual, curvature)
        step = newton.solve(gradient)
        change = design.times(step.own) + step.level[design.cohort]
        reach = float(curvature @ change**2 / max(curvature.sum(), 1e-200)) ** 0.5 if link.curved else 0.0
        length = self._step_length(score, change, exposure, gradient.dot(step), reach)
        posterior.own, posterior.shared, self.level[:] = (
            now + length * move for now, move in zip(self._weights(), step, strict=True)
        )

        moved = posterior.variances.learn(
            Parts(*(each / link.scale for each in self._departures())), newton, self.layout
        )
        return newton, max(moved, reach)

    def _equations(self, mean: Floats, residual: Floats, curvature: Floats) -> tuple[Newton, Parts]:
        """The second and first derivatives of the log posterior."""
        design, link, pool, cohorts = self.design, self.link, self.pool, len(self.level)
        share = pool.share(design, design.arrived * link.mass(design.rows.count, mean))[:, None]
        hessians = pool.scatter()
        own = (pool.pull - share * (np.matvec(hessians, self.posterior.own) - pool.anchor)) / link.dispersion
        hessians *= (share / link.dispersion)[:, :, None]
        design.add_moments(residual, curvature, own, hessians)

        runs, cross = design.runs(), np.zeros((cohorts, *own.shape))
        cross[design.cohort[runs], design.rows.seat[runs]] = np.add.reduceat(
            design.x * curvature[:, None], runs
        )
        precision = self.posterior.variances.precisions(self.z.shape[1], cohorts, link.scale)
        prior = Parts(*map(np.multiply, self._departures(), precision))
        level = np.bincount(design.cohort, residual, cohorts)
        gradient = Parts(own - prior.own, self.z.T @ prior.own - prior.shared, level - prior.level)
        return Newton(hessians, cross, self.z, precision), gradient

    def _step_length(
        self, score: Floats, change: Floats, exposure: Floats, gain: float, reach: float
    ) -> float:
        """Halve the step while it ends on a steep downward slope of the log posterior."""
        mean, length = self.link.mean(score), _LONGEST_STEP / max(reach, _LONGEST_STEP)
        for _ in range(12 * self.link.curved):
            bend = self.link.mean(score + length * change) - mean - length * self.link.slope(mean) * change
            if (1 - length) * gain - (exposure * change) @ bend >= -0.2 * abs(gain):
                break
            length /= 2
        return length
