"""Weighted sums from which any two arms can be compared, whenever and however often each was served.

A decision that gave arms i and j the chances qᵢ and qⱼ, and served i with probability p, counts towards
"i, as against j" with the weight h/p, where h = qᵢqⱼ/(qᵢ + qⱼ). In expectation both arms then get the same
weight h at every moment, so whatever changes over time, or with the traffic, hits both alike. No weight
is much above 1, and a decision in which either arm had no chance has none.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from armwise_policies.analysis.tail import Tail
from armwise_policies.arrays import Bools, Floats, Ints
from armwise_policies.codec import stored
from armwise_policies.rules import Rules

_DEGREES = np.array([[0], [1], [0], [1], [2]])
"""The power of the value x in each of the sums: Σw, Σwx, Σw², Σw²x and Σw²x²."""
_FORMER_ARMS = 10
"""So many arms that are no longer listed keep their sums, in case they return."""
_FEW_ARMS = 12
"""Beyond this, further outcomes are compared with the control only, which bounds the state."""


@dataclass
class Draws:
    """Settled decisions, as draws among the compared arms."""

    served: Ints
    """The arm's column in `chances`, or -1 for one that is not compared."""
    chances: Floats
    probability: Floats
    count: Ints
    """0 for a row to leave out."""
    values: Mapping[str, Floats]
    """By outcome, "" for the reward. One that is missing was 0 throughout."""


@stored("outcome_sums")
@dataclass
class OutcomeSums:
    sums: Floats
    """(5, the pairs that are kept), in the tail's unit."""
    tail: Tail


@stored("contrasts")
@dataclass
class Contrasts:
    ids: list[str] = field(default_factory=list)
    """The compared arms in their order, and then former ones."""
    control: str | None = None
    outcomes: dict[str, OutcomeSums] = field(default_factory=dict)
    shares: Floats = field(default_factory=lambda: np.zeros((2, 0)))
    """For each arm: how often it was served, and how often its chances say that it should have been."""

    def arranged(self, compared: Sequence[str], control: str | None, rules: Rules) -> "Contrasts":
        """The same evidence, laid out for these settings. A cap that cuts what was seen starts afresh."""
        ids = [*compared, *[each for each in self.ids if each not in compared][:_FORMER_ARMS]]
        metrics = {"": rules.reward, **rules.metrics}
        intact = [
            name
            for name, metric in metrics.items()
            if name in self.outcomes and self.outcomes[name].tail.unit <= (metric.cap or np.inf)
        ]
        if (ids, control) == (self.ids, self.control) and len(intact) == len(metrics) == len(self.outcomes):
            return self

        # A new arm points at the row and column of zeros that the padding adds.
        was = np.array([self.ids.index(each) if each in self.ids else -1 for each in ids], np.int64)
        arranged = Contrasts(ids, control, shares=np.pad(self.shares, [(0, 0), (0, 1)])[:, was])
        for name in metrics:
            kept = arranged._kept(name)
            if name in intact:
                table = np.pad(self.table(name), [(0, 0), (0, 1), (0, 1)])[:, was[:, None], was]
                arranged.outcomes[name] = OutcomeSums(table[:, kept], self.outcomes[name].tail.arranged(was))
            else:
                arranged.outcomes[name] = OutcomeSums(
                    np.zeros((5, kept.sum())), Tail().arranged(np.full(len(ids), -1))
                )
        return arranged

    def table(self, name: str) -> Floats:
        """(5, arms, arms): at [:, i, j] the sums of arm i as against j. The diagonal is unweighted."""
        table = np.zeros((5, len(self.ids), len(self.ids)))
        table[:, self._kept(name)] = self.outcomes[name].sums
        return table

    def add(self, draws: Draws, rules: Rules) -> None:
        width = draws.chances.shape[1]
        own = draws.chances[np.arange(len(draws.served)), draws.served]
        rows = ((draws.served >= 0) & (own > 0) & (draws.probability > 0) & (draws.count > 0)).nonzero()[0]
        rows = rows[draws.served[rows].astype(np.uint8).argsort(kind="stable")]
        served, own, count = draws.served[rows], own[rows], draws.count[rows]
        rounding = own / draws.probability[rows]
        weight = count * rounding
        self.shares[0, :width] += np.bincount(served, weight, width)
        self.shares[1, :width] += draws.count.astype(float) @ draws.chances

        x = np.array([self._measure(name, draws, rows, rules) for name in self.outcomes])
        squared = weight * rounding
        linear_terms = np.vstack([weight, weight * x])
        square_terms = np.vstack([squared, squared * x, squared * x * x])
        other = _relative(draws.chances.take(rows, axis=0), own[:, None])
        linear = self._by_arm(linear_terms, other, served)
        square = self._by_arm(square_terms, np.square(other, out=other), served)
        for at, (name, outcome) in enumerate(self.outcomes.items(), start=1):
            added = np.concatenate([linear[[0, at]], square[[0, at, at + len(x)]]])
            outcome.sums += added[:, self._kept(name)]

    def _measure(self, name: str, draws: Draws, rows: Ints, rules: Rules) -> Floats:
        """These rows' values in the outcome's unit, which grows to hold them."""
        outcome = self.outcomes[name]
        values = draws.values[name][rows] if name in draws.values else np.zeros(len(rows))
        binary = rules.metrics.get(name, rules.reward).kind == "binary"
        if (shrunk := outcome.tail.add(draws.served[rows], values, draws.count[rows], binary=binary)) != 1:
            outcome.sums *= shrunk**_DEGREES
        return values / (outcome.tail.unit or 1.0)

    def _by_arm(self, terms: Floats, factors: Floats, served: Ints) -> Floats:
        """(terms, arms, arms): at [:, i, j] the sum of terms · factors[:, j] over the run of rows of i."""
        width = factors.shape[1]
        sums = np.zeros((len(terms), len(self.ids), len(self.ids)))
        for arm, (start, end) in enumerate(pairwise(served.searchsorted(np.arange(width + 1)).tolist())):
            if start < end:
                sums[:, arm, :width] = terms[:, start:end] @ factors[start:end]
        return sums

    def _kept(self, name: str) -> Bools:
        size = len(self.ids)
        if not name or size <= _FEW_ARMS:
            return np.ones((size, size), np.bool_)
        kept = np.eye(size, dtype=np.bool_)
        if self.control in self.ids:
            control = self.ids.index(self.control)
            kept[control] = kept[:, control] = True
        return kept


def _relative(chances: Floats, own: Floats) -> Floats:
    """qⱼ/(qᵢ + qⱼ), worked out in place: fresh memory would cost more than the arithmetic."""
    chances += own
    np.divide(own, chances, out=chances)
    return np.subtract(1, chances, out=chances)
