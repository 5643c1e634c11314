"""Newton's equations for the regression of `fit.py`, solved in time linear in the number of arms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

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
        self.roots = covariance_roots(self.hessians.copy(), self.precision.own)
        self._cross = self.cross.reshape(len(self.cross), -1)

        own = (1 - np.einsum("aji,aji->ai", self.roots, self.roots) * self.precision.own).clip(0, 1)
        shared = (self.z**2).T @ own * self.precision.own
        self.evidence = Parts(own * self.precision.own, shared, self.cross[:, :, 0].sum(axis=1))
        """Roughly, the precision with which the data speak about each unknown's prior mean."""
        self.doubt = 1 / (shared + self.precision.shared)
        """Roughly, the posterior variance of each shared weight."""

    def solve(self, gradient: Parts) -> Parts:
        precision, alone = self.precision, self._times_covariance(gradient.own)
        target = np.append(
            gradient.shared + self.z.T @ alone * precision.own, gradient.level - self._cross @ alone.ravel()
        )
        unit = (
            np.append(self.evidence.shared + precision.shared, self.evidence.level + precision.level) ** -0.5
        )
        step = _conjugate_gradients(lambda step: unit * self._times(unit * step), unit * target)
        rest = self._completed(unit * step)
        return rest._replace(own=rest.own + alone)

    def _times_covariance(self, vectors: Floats) -> Floats:
        product: Floats = (vectors[:, None] @ self.roots.mT @ self.roots)[:, 0]
        return product

    def _completed(self, step: Floats) -> Parts:
        """A step in the shared weights and the levels, with how the own weights follow it."""
        size = self.precision.shared.size
        shared, level = step[:size].reshape(self.precision.shared.shape), step[size:]
        force = self.z @ shared * self.precision.own
        force -= (level @ self._cross).reshape(force.shape)
        return Parts(self._times_covariance(force), shared, level)

    def _times(self, step: Floats) -> Floats:
        (own, shared, level), precision = self._completed(step), self.precision
        on_shared = self.z.T @ (self.z @ shared - own) * precision.own + shared * precision.shared
        on_level = (self.evidence.level + precision.level) * level + self._cross @ own.ravel()
        return np.concatenate([on_shared.ravel(), on_level])


def covariance_roots(hessians: Floats, precision: Floats) -> Floats:
    """Overwrites each hessian with the lower triangular R such that RᵀR is (hessian + precision)⁻¹."""
    diagonals = np.einsum("aii->ai", hessians)
    # Categories add up to the constant column, and rounding must not tip that below zero.
    diagonals += precision + 1e-10 * diagonals
    for matrix in hessians:  # LAPACK works in place on the transpose, which is in Fortran's order.
        dtrtri(dpotrf(matrix.T, overwrite_a=True)[0], overwrite_c=True)
    return hessians


def _conjugate_gradients(times: Callable[[Floats], Floats], target: Floats) -> Floats:
    """Solves times(x) = target to within 1%, or 0.05. Importing SciPy's would cost every worker 4 MB."""
    solution, residual, direction = np.zeros(len(target)), target, target
    error = float(target @ target)
    tolerance = max(0.01**2 * error, 0.05**2)
    for _ in range(30):
        if error < tolerance:
            break
        image = times(direction)
        length = error / (direction @ image)
        solution, residual = solution + length * direction, residual - length * image
        error, before = float(residual @ residual), error
        direction = residual + error / before * direction
    return solution
