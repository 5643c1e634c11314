"""How much each feature matters, learned from the data (MacKay 1992, "Bayesian interpolation").

A group's prior variance is Σ weight² / Σ γ, where γ is the share of a weight that the data have determined.
Noise is thereby shrunk away, while a feature that decides everything is soon believed.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from armwise_policies.arrays import Floats, Ints
from armwise_policies.codec import stored
from armwise_policies.models.context.layout import Layout
from armwise_policies.models.context.newton import Newton, Parts

_ARM = 0.4
"""Between arms, before any data: about a factor of two in click rate either way."""
_CONTEXT = 0.1
"""Of all features together."""
_LEVEL, _OVERALL, _SLOT = 0.1, 9.0, 2.0
_FIXED, _LARGEST = 1e-4, 30.0
_CAUTION = 1.0
"""By how many standard deviations a feature must beat luck for its variance to grow."""
_UNTRIED = 10.0
"""Arms that have not met a feature may differ in it by about three times its effect on the one that has."""


@stored("context.variances")
@dataclass
class Variances:
    columns: Floats = field(default_factory=lambda: np.array([[_ARM], [_OVERALL], [_ARM]]))
    """(3, columns): of an arm's own part, the part common to all, and the part due to an arm feature."""
    level: float = _LEVEL

    def precisions(self, arm_columns: int, cohorts: int, scale: float) -> Parts:
        """The first cohort's level is part of its rows by now."""
        columns = 1 / (self.columns * scale**2)
        level = np.full(cohorts, 1 / (self.level * scale**2))
        level[0] *= 1e12
        return Parts(columns[0], columns[1:].repeat([1, arm_columns - 1], axis=0), level)

    def rearranged(self, kept: Ints, layout: Layout) -> "Variances":
        """For a new layout, whose first columns are the ones kept."""
        columns = np.full((3, len(layout)), _first_guess(layout))
        columns[:, : len(kept)] = self.columns[:, kept]
        return Variances(_with_fixed(columns, layout), self.level)

    def learn(self, departures: Parts, newton: Newton, layout: Layout) -> float:
        """One update, from how far the weights are from their prior means. Returns how much changed."""
        evidence, precision, doubt = newton.evidence, newton.precision, newton.doubt
        shared = evidence.shared * doubt
        # What the shared weights account for is not an arm's own: with one arm, nothing is.
        others = np.maximum(1 - evidence.own * doubt[0], 1e-3)
        own = evidence.own / precision.own / (1 + evidence.own * (newton.z**2 @ doubt) / others)
        level = evidence.level / (evidence.level + precision.level)

        before, least = self.columns, _left_open(departures.shared[0], evidence.own, layout)
        columns = [
            _by_group(departures.own, own, layout, caution=_CAUTION, least=least),
            _by_group(departures.shared[:1], shared[:1], layout),
            _by_group(departures.shared[1:], shared[1:], layout),
        ]
        self.columns = _with_fixed(np.array(columns), layout)
        self.level = min(_shrunk(departures.level @ departures.level, level.sum(), _LEVEL, 2), _LARGEST)
        return 0.2 * float(np.abs(np.log(self.columns[0] / before[0])).mean())


def _left_open(common: Floats, evidence: Floats, layout: Layout) -> Floats:
    """By group, the least to guess for the variance between arms, where one arm gives most of the evidence.

    That arm's response passes for common, so readers who dislike it would never be shown another.
    """
    alone = (2 - evidence.sum(axis=0) / (evidence.max(axis=0) + 1e-100)).clip(0, 1) ** 3
    return _UNTRIED * np.bincount(layout.groups, alone * common**2) / np.bincount(layout.groups)


def _shrunk(squares: Any, learned: Any, guess: Any, weight: float) -> Any:
    return (squares + weight * guess) / (learned + weight)


def _by_group(weights: Floats, learned: Floats, layout: Layout, caution: float = 0, least: Any = 0) -> Floats:
    """Each column's variance: its group's, shrunk toward that of all features. `learned` is γ."""
    groups = layout.groups
    squares, total, luck = (
        np.bincount(groups, each.sum(axis=0)) for each in (weights**2, learned, learned**2)
    )
    features = np.bincount(groups, layout.slots) == 0
    features[0] = False
    # By luck alone, Σ weight² / variance varies about Σ γ with a standard deviation of √(2 Σ γ²).
    overall = total @ features + caution * np.sqrt(2 * luck @ features)
    usual = _shrunk(squares @ features, overall, _first_guess(layout), 0.5)
    variance = _shrunk(squares, total + caution * np.sqrt(2 * luck), np.maximum(usual, least), 1)
    variance[0] = _shrunk(squares[0], total[0], _ARM, 3)
    return variance.clip(_FIXED, _LARGEST)[groups]


def _first_guess(layout: Layout) -> float:
    return _CONTEXT / max(layout.groups.max(), 1)


def _with_fixed(columns: Floats, layout: Layout) -> Floats:
    """The overall rate and the slots may be anything, and a slot's effect is the same for every arm."""
    columns[1, 0] = _OVERALL
    columns[:, layout.slots] = [[_FIXED], [_SLOT], [_FIXED]]
    return columns
