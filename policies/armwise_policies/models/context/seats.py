"""The arms that have weights of their own. An arm gets a seat when it is first served."""

from dataclasses import dataclass, field

import numpy as np

from armwise_policies.arrays import Bools, Floats, Ints
from armwise_policies.codec import stored
from armwise_policies.events import Columns, Decisions

_ROOMY = 64
"""So many arms keep their seats however long they are idle."""
_IDLE = 30_000
"""Beyond that, an arm gives way to a new one once so many decisions have passed it by."""


@stored("context.seats")
@dataclass
class Seats(Columns):
    row: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """In the arm table."""
    since: Floats = field(default_factory=lambda: np.zeros(0))
    idle: Floats = field(default_factory=lambda: np.zeros(0))
    """In decisions."""
    heard: Floats = field(default_factory=lambda: np.zeros(0))
    """The arm's decisions at the last fit, each by the share of its reward that was in."""
    squares: Floats = field(default_factory=lambda: np.zeros(0))
    """The sum of the squares of the arm's rewards."""

    def __len__(self) -> int:
        return len(self.row)

    def of(self, decisions: Decisions) -> Ints:
        """Each decision's seat, or -1 if its arm has none, or has had to start anew since."""
        seats = np.full(max(decisions.row.max(initial=0), self.row.max(initial=0)) + 1, -1, np.int16)
        seats[self.row] = np.arange(len(self))
        seat = seats[decisions.row]
        seat[decisions.time < np.append(self.since, np.inf)[seat]] = -1
        return seat

    def note(self, decided: Decisions) -> Ints:
        """Keep track of which arms are idle. Returns the rows of those that need a seat."""
        self.idle = (self.idle + decided.count.sum()) * ~np.isin(self.row, decided.row)
        return np.setdiff1d(decided.row, self.row)

    def staying(self, newcomers: int) -> Bools:
        stays = self.idle < _IDLE
        stays[np.argsort(self.idle, kind="stable")[: max(_ROOMY - newcomers, 0)]] = True
        return stays

    def joined_by(self, rows: Ints, time: float) -> "Seats":
        new = rows, np.full(len(rows), time), *np.zeros((3, len(rows)))
        return Seats(*map(np.append, vars(self).values(), new))
