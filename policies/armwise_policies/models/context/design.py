"""Rows with their features, ready for arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from armwise_policies.arrays import Bools, Floats, Ints
from armwise_policies.events import Columns
from armwise_policies.models.context.rows import Rows


@dataclass
class Design(Columns):
    """In order of seat and cohort."""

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
        return cls(rows, x, cohort, np.ones(len(rows)), pooled).where(np.lexsort((cohort, rows.seat)))

    def runs(self) -> Ints:
        """Where each pair of seat and cohort starts."""
        return np.flatnonzero(np.diff(self.rows.seat, prepend=-1) | np.diff(self.cohort, prepend=-1))

    def times(self, weights: Floats) -> Floats:
        """Each row's features times the weights of its seat."""
        return np.einsum("ij,ij->i", self.x, weights.take(self.rows.seat, axis=0))

    def per_seat(self, values: Floats, seats: int) -> Floats:
        return np.bincount(self.rows.seat, values, seats).astype(np.float64)

    def add_moments(self, first: Floats, second: Floats, vectors: Floats, matrices: Floats) -> None:
        """Add Σ first·x to each seat's vector, and Σ second·xxᵀ to its matrix."""
        bounds = self.rows.seat.searchsorted(np.arange(len(vectors) + 1))
        for seat, (start, end) in enumerate(pairwise(bounds.tolist())):
            if start < end:
                x = self.x[start:end].astype(np.float64)
                vectors[seat] += first[start:end] @ x
                matrices[seat] += (x.T * second[start:end]) @ x
