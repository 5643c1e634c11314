"""Older rows, in space that does not grow.

One row at their centre stands in for all of an arm's rows in a cohort, and their scatter about it is added up
per arm. That is the likelihood to second order, with the cohort's level and its awaited rewards left open.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from armwise_policies.arrays import Floats, Ints
from armwise_policies.codec import stored
from armwise_policies.models.context.design import Design
from armwise_policies.models.context.links import Link
from armwise_policies.models.context.rows import Rows, lower_halves, padded


@stored("context.pool")
@dataclass
class Pool:
    """Beside its stand-ins, seat a adds `pull − share·(scatter·w − anchor)` to the gradient at weights w."""

    rows: Rows = field(default_factory=Rows)
    x: Floats = field(default_factory=lambda: np.zeros((0, 1), np.float32))
    triangles: Floats = field(default_factory=lambda: np.zeros((0, 1)))
    """The lower half of each `scatter`."""
    anchor: Floats = field(default_factory=lambda: np.zeros((0, 1)))
    pull: Floats = field(default_factory=lambda: np.zeros((0, 1)))
    mass: Floats = field(default_factory=lambda: np.zeros(0))
    """What the stand-ins weighed when the scatter was taken. `share` is what they weigh now, over this."""

    def scatter(self) -> Floats:
        """(seats, columns, columns)"""
        column = np.arange(self.pull.shape[1])
        larger, smaller = np.maximum.outer(column, column), np.minimum.outer(column, column)
        return self.triangles.take(larger * (larger + 1) // 2 + smaller, axis=1)

    def share(self, design: Design, weights: Floats) -> Floats:
        return design.per_seat(weights * design.pooled, len(self.mass)) / np.maximum(self.mass, 1e-200)

    def faded(self, factor: float) -> "Pool":
        sums = self.triangles, self.anchor, self.pull, self.mass
        return Pool(self.rows.faded(factor), self.x, *(each * factor for each in sums))

    def rearranged(self, seats: Ints, columns: Ints, weights: Floats, shape: tuple[int, int]) -> "Pool":
        """These seats and columns, then empty ones up to `shape`. A column that goes leaves its effect."""
        scatter, gone = self.scatter(), weights.copy()
        gone[:, columns] = 0
        rows = replace(self.rows, shift=self.rows.shift + (self.x * gone[self.rows.seat]).sum(axis=1))
        anchor = self.anchor - np.matvec(scatter, gone)
        x = self.x[np.isin(rows.seat, seats)][:, columns]
        return Pool(
            rows.reseated(seats),
            padded(x, (len(x), shape[1])),
            lower_halves(padded(scatter[np.ix_(seats, columns, columns)], (*shape, shape[1]))),
            padded(anchor[np.ix_(seats, columns)], shape),
            padded(self.pull[np.ix_(seats, columns)], shape),
            padded(self.mass[seats], shape[:1]),
        )

    def joined(self, design: Design, weights: Floats, link: Link) -> "Pool":
        """The pool for a design that holds the present stand-ins and the rows that are to join them."""
        rows, seats, starts = design.rows, len(weights), design.runs()
        run = np.arange(len(starts)).repeat(np.diff(starts, append=len(rows)))
        weights = weights * link.curved  # A straight line has the same expansion everywhere.
        mean = link.mean(design.times(weights) + rows.shift)
        count, slope = rows.count + 1e-30, link.slope(mean)  # No run may be weightless.
        mass = link.mass(count, mean)

        # While rewards are out, the centre is that of the expected rewards; later, that of the information.
        central = mass * (1 - mean * design.arrived * link.curved)
        central /= np.add.reduceat(central, starts)[run]
        centres = np.add.reduceat(design.x * central[:, None], starts).astype(np.float32)
        # A score that no reward has borne out yet may be wrong, so it does not count as saturated.
        spread = np.maximum(count * slope, 0.05 * mass * (1 - design.arrived))
        pull, scatter = self.pull.copy(), np.zeros((*weights.shape, weights.shape[1]))
        replace(design, x=design.x - centres[run]).add_moments(
            rows.reward - count * mean, spread, pull, scatter
        )

        counts, totals, slopes = (np.add.reduceat(count * each, starts) for each in (1, mean, slope))
        counts, seat = link.stand_in(counts, totals, slopes), rows.seat[starts]
        shift = link.score(totals / counts) - (centres * weights[seat]).sum(axis=1)
        time = _mean_time(rows.time, count, starts, run)
        share = np.where(self.mass > 0, self.share(design, mass), 0)[:, None]
        return Pool(
            Rows(
                seat,
                time,
                counts,
                np.add.reduceat(rows.reward, starts),
                shift,
                np.add.reduceat(rows.delays, starts),
            ),
            centres,
            self.triangles * share + lower_halves(scatter),
            self.anchor * share + np.matvec(scatter, weights),
            pull,
            design.per_seat(mass, seats),
        )


def _mean_time(time: Floats, count: Floats, starts: Ints, run: Ints) -> Floats:
    """Rounding must not carry a stand-in out of its cohort."""
    earliest = np.minimum.reduceat(time, starts)
    mean = earliest + np.add.reduceat(count * (time - earliest[run]), starts) / np.add.reduceat(count, starts)
    return np.minimum(mean, np.maximum.reduceat(time, starts))
