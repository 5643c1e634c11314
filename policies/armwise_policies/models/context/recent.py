"""The latest rows, kept whole, so that they can be scaled and scored afresh at each fit."""

from dataclasses import dataclass, field
from itertools import repeat

import numpy as np

from armwise_policies.arrays import Floats, Ints
from armwise_policies.codec import stored
from armwise_policies.events import Decisions
from armwise_policies.models.context.layout import Layout
from armwise_policies.models.context.rows import Rows
from armwise_policies.models.context.terms import Terms

ROWS, _TERMS = 1000, 50_000
_SLACK = 1.25
"""Rows are pooled many at a time."""


@stored("context.recent")
@dataclass
class Recent:
    rows: Rows = field(default_factory=Rows)
    terms: Terms = field(default_factory=Terms)
    after: float = -np.inf
    """Decisions up to this time have been pooled. Their late rewards still pass through here."""

    def add(self, rows: Rows, decisions: Decisions) -> None:
        contexts = repeat(None, len(rows)) if decisions.context is None else decisions.context.tolist()
        self.rows += rows
        self.terms += Terms.of(contexts).in_slots(decisions.slot)

    def reseat(self, kept: Ints) -> None:
        self.rows, self.terms = self.rows.reseated(kept), self.terms.where(np.isin(self.rows.seat, kept))

    def matrix(self, layout: Layout) -> Floats:
        """A late reward lacks the columns that its decision was pooled without, or they would gain by it."""
        x, time = layout.matrix(self.terms), self.rows.time
        late = np.flatnonzero(time <= self.after)
        x[late] *= time[late, None] > layout.columns["born"]
        return x

    def overflow(self) -> bool:
        """Once there are too many rows, drop those up to `after`. A decision and its reward go together."""
        room = min(ROWS, _TERMS * len(self.rows) // max(len(self.terms.keys), 1))
        if len(self.rows) <= room * _SLACK:
            return False
        self.after = max(self.after, np.sort(self.rows.time)[-room - 1])
        kept = self.rows.time > self.after
        self.rows, self.terms = self.rows.where(kept), self.terms.where(kept)
        return True


def sample(decided: Decisions, share: float, rng: np.random.Generator) -> tuple[Decisions, Floats]:
    """This share of the decisions, but at least 200, and for how many each of their own they stand."""
    chance = np.minimum(max(share, 200 / max(len(decided.time), 1)) * decided.count, 1)
    kept = rng.random(len(chance)) < chance
    return decided.where(kept), 1 / chance[kept]
