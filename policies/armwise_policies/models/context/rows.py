"""What has been shown and earned, as rows.

A decision is a row with a count and no reward; a reward is a row with a reward and no count. The likelihood
is a sum over both kinds, so the two never have to be matched up.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np

from armwise_policies.arrays import Bools, Floats, Ints
from armwise_policies.codec import stored
from armwise_policies.events import Columns
from armwise_policies.models.cells import TICK


@stored("context.rows")
@dataclass
class Rows(Columns):
    seat: Ints = field(default_factory=lambda: np.zeros(0, np.int16))
    """The arm's place in the model."""
    time: Floats = field(default_factory=lambda: np.zeros(0))
    """Of the decision."""
    count: Floats = field(default_factory=lambda: np.zeros(0))
    reward: Floats = field(default_factory=lambda: np.zeros(0))
    shift: Floats = field(default_factory=lambda: np.zeros(0))
    """A fixed part of the score."""
    delays: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    """The reward times the logarithm of its delay, and times the square of that."""

    @classmethod
    def of_decisions(cls, seat: Ints, time: Floats, count: Floats) -> Self:
        return cls(seat, time, count, np.zeros(len(seat)), np.zeros(len(seat)), np.zeros((len(seat), 2)))

    @classmethod
    def of_rewards(cls, seat: Ints, time: Floats, reward: Floats, delay: Floats) -> Self:
        delays = reward[:, None] * np.log(np.maximum(delay, TICK))[:, None] ** [1, 2]
        return cls(seat, time, np.zeros(len(seat)), reward, np.zeros(len(seat)), delays)

    def __len__(self) -> int:
        return len(self.seat)

    def __add__(self, more: "Rows") -> "Rows":
        return Rows(*map(np.concatenate, zip(vars(self).values(), vars(more).values(), strict=True)))

    def faded(self, factor: float) -> "Rows":
        return replace(
            self, count=self.count * factor, reward=self.reward * factor, delays=self.delays * factor
        )

    def reseated(self, kept: Ints) -> "Rows":
        """The rows of the seats that are kept, which are numbered anew."""
        rows = self.where(np.isin(self.seat, kept))
        return replace(rows, seat=kept.searchsorted(rows.seat).astype(np.int16))


@dataclass
class Design(Columns):
    """Rows ready for arithmetic, in order of seat and cohort."""

    rows: Rows
    x: Floats
    cohort: Ints
    arrived: Floats
    """The share of the reward that is in."""
    pooled: Bools
    """Whether the row is a stand-in."""

    @classmethod
    def of(cls, stand_ins: Rows, whole: Rows, x: Floats, cohort_of: Callable[[Floats], Ints]) -> Self:
        """`x` holds the features of the stand-ins, and then those of the whole rows."""
        rows = stand_ins + whole
        cohort, pooled = cohort_of(rows.time), np.arange(len(rows)) < len(stand_ins)
        design = cls(rows, x, cohort, np.ones(len(rows)), pooled)
        return design.where(np.lexsort((cohort, rows.seat)))

    def runs(self) -> Ints:
        """Where each pair of seat and cohort starts."""
        return np.flatnonzero(np.diff(self.rows.seat, prepend=-1) | np.diff(self.cohort, prepend=-1))

    def times(self, weights: Floats) -> Floats:
        """Each row's features times the weights of its seat."""
        return np.einsum("ij,ij->i", self.x, weights.take(self.rows.seat, axis=0))

    def per_seat(self, values: Floats, seats: int) -> Floats:
        return np.bincount(self.rows.seat, values, seats).astype(np.float64)

    def moments(self, x: Floats, first: Floats, second: Floats, seats: int) -> tuple[Floats, Floats]:
        """For each seat: Σ first·x, and Σ second·xxᵀ."""
        width = x.shape[1]
        vectors, matrices = np.zeros((seats, width)), np.zeros((seats, width, width))
        weighted = x * second[:, None]
        bounds = self.rows.seat.searchsorted(np.arange(seats + 1))
        for seat, (start, end) in enumerate(pairwise(bounds.tolist())):
            if start < end:
                vectors[seat] = first[start:end] @ x[start:end]
                matrices[seat] = weighted[start:end].T @ x[start:end]
        return vectors, matrices


def padded(array: Floats, shape: tuple[int, ...]) -> Floats:
    """The array in the corner of a larger one of zeros."""
    result = np.zeros(shape, array.dtype)
    result[tuple(map(slice, array.shape))] = array
    return result


def lower_halves(matrices: Floats) -> Floats:
    seats, width, _ = matrices.shape
    return matrices.reshape(seats, width * width).take(np.flatnonzero(np.tri(width, dtype=bool)), axis=1)
