"""Newton's equations for the regression of `fit.py`, solved in time linear in the number of arms."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.sparse.linalg import LinearOperator, cg

from armwise_policies.arrays import Floats


class Parts(NamedTuple):
    """One value for each unknown."""

    own: Floats
    """(seats, columns), or (columns,) if all seats have the same."""
    shared: Floats
    """(arm columns, columns)"""
    level: Floats
    """(cohorts,)"""

    def dot(self, other: "Parts") -> float:
        return sum(float(np.vdot(mine, theirs)) for mine, theirs in zip(self, other, strict=True))


@dataclass
class Newton:
    """Each arm's own weights are eliminated exactly, and conjugate gradients solve for the rest."""

    hessians: Floats
    """(seats, columns, columns): of the data, in the own weights."""
    cross: Floats
    """(cohorts, seats, columns): the same between levels and own weights."""
    z: Floats
    precision: Parts

    def __post_init__(self) -> None:
        self.roots = self.covariance_roots(self.precision.own)
        self._covariance = self.roots.transpose(0, 2, 1) @ self.roots
        self._cross = self.cross.reshape(len(self.cross), -1)

        own = (1 - np.einsum("aii->ai", self._covariance) * self.precision.own).clip(0, 1)
        shared = (self.z**2).T @ own * self.precision.own
        self.evidence = Parts(own * self.precision.own, shared, self.cross[:, :, 0].sum(axis=1))
        """Roughly, the precision with which the data speak about each unknown's prior mean."""
        self.doubt = 1 / (shared + self.precision.shared)
        """Roughly, the posterior variance of each shared weight."""

    def covariance_roots(self, precision: Floats) -> Floats:
        """For each seat the lower triangular R such that RᵀR is the inverse of hessian + precision."""
        matrices = self.hessians.copy()
        diagonals = np.einsum("aii->ai", matrices)
        # Categories add up to the constant column, and rounding must not tip that below zero.
        diagonals += precision + 1e-10 * diagonals
        roots = np.linalg.cholesky(matrices)
        for root in roots:
            root[:] = dtrtri(root, lower=True)[0]
        return roots

    def solve(self, gradient: Parts) -> Parts:
        precision, alone = self.precision, np.matvec(self._covariance, gradient.own)
        target = np.append(
            gradient.shared + self.z.T @ alone * precision.own, gradient.level - self._cross @ alone.ravel()
        )
        unit = (
            np.append(self.evidence.shared + precision.shared, self.evidence.level + precision.level) ** -0.5
        )
        matrix = LinearOperator((len(unit),) * 2, lambda step: unit * self._times(unit * step), dtype=float)
        step = self._completed(unit * cg(matrix, unit * target, rtol=0.01, atol=0.05, maxiter=30)[0])
        return step._replace(own=step.own + alone)

    def _completed(self, step: Floats) -> Parts:
        """A step in the shared weights and the levels, with how the own weights follow it."""
        size = self.precision.shared.size
        shared, level = step[:size].reshape(self.precision.shared.shape), step[size:]
        force = self.z @ shared * self.precision.own
        force -= (level @ self._cross).reshape(force.shape)
        return Parts(np.matvec(self._covariance, force), shared, level)

    def _times(self, step: Floats) -> Floats:
        (own, shared, level), precision = self._completed(step), self.precision
        on_shared = self.z.T @ (self.z @ shared - own) * precision.own + shared * precision.shared
        on_level = (self.evidence.level + precision.level) * level + self._cross @ own.ravel()
        return np.concatenate([on_shared.ravel(), on_level])
