"""When an experiment has a winner, or only equivalent arms left."""

from dataclasses import dataclass

import numpy as np

from armwise_policies.analysis.sequences import Bounded, differences
from armwise_policies.arrays import Ints
from armwise_policies.codec import stored
from armwise_policies.rules import Rules


@stored("finding")
@dataclass
class Finding:
    """A verdict once reached. The intervals hold at all times, so it need not be reached again."""

    best: list[str]
    """One winner, or several arms that are equivalent."""
    among: list[str]
    alpha: float
    margin: float

    def applies(self, rules: Rules) -> bool:
        """Whether it answers the question that these settings ask."""
        return (
            set(self.best) <= set(rules.compared) <= set(self.among)
            and self.alpha <= rules.verdict.alpha
            and (len(self.best) == 1 or self.margin <= rules.verdict.margin)
        )

    def overturned(self, means: Bounded, rules: Rules) -> bool:
        """Whether the evidence now shows the opposite, as it can after the world has changed."""
        largest = np.maximum(means.high, -means.low).T
        slack = rules.verdict.margin * largest if len(self.best) > 1 else 0.0
        ahead = differences(means).low > slack
        return bool(ahead[:, [rules.compared.index(arm) for arm in self.best]].any())


@np.errstate(invalid="ignore")
def judge(means: Bounded, earlier: Finding | None, rules: Rules) -> Finding | None:
    """A winner beats every other arm. Failing that, the unbeaten arms may be equivalent."""
    if earlier and earlier.applies(rules) and not earlier.overturned(means, rules):
        return earlier
    if len(rules.compared) < 2:
        return None
    gaps = differences(means)
    best: Ints = np.flatnonzero((gaps.low > 0).sum(axis=1) == len(rules.compared) - 1)
    if not len(best):
        best = unbeaten(gaps)
        smallest = np.maximum(means.low, -means.high).T
        close = gaps.high < rules.verdict.margin * np.maximum(smallest, 0)
        np.fill_diagonal(close, True)
        if len(best) < 2 or not close[:, best].all():
            return None
    arms = [rules.compared[at] for at in best]
    return Finding(arms, list(rules.compared), rules.verdict.alpha, rules.verdict.margin)


def unbeaten(gaps: Bounded) -> Ints:
    """The arms that no other has been shown to beat."""
    return np.flatnonzero(~(gaps.low > 0).any(axis=0))
