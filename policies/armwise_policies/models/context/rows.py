"""What has been shown and earned, as rows.

A decision is a row with a count and no reward; a reward is a row with a reward and no count. The likelihood
is a sum over both kinds, so the two never have to be matched up.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from armwise_policies.arrays import Floats, Ints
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


def padded(array: Floats, shape: tuple[int, ...]) -> Floats:
    """The array in the corner of a larger one of zeros."""
    result = np.zeros(shape, array.dtype)
    result[tuple(map(slice, array.shape))] = array
    return result


def lower_halves(matrices: Floats) -> Floats:
    seats, width, _ = matrices.shape
    return matrices.reshape(seats, width * width).take(np.flatnonzero(np.tri(width, dtype=bool)), axis=1)
