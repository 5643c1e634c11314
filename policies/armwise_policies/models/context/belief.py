"""What is believed of each offered arm for each reader, at one moment: a mean and a standard deviation."""

from collections.abc import Sequence
from functools import partial
from itertools import repeat

import numpy as np

from armwise_policies.arm_table import ArmTable
from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.context.links import CLICKS, USUAL_CHANCE, Linear, Link
from armwise_policies.models.context.rewards import amounts, clicks
from armwise_policies.models.context.scorer import Scorer
from armwise_policies.models.context.scores import Scores
from armwise_policies.models.context.tastes import Tastes
from armwise_policies.models.context.terms import Terms
from armwise_policies.models.priors import Priors
from armwise_policies.models.rates import Rates
from armwise_policies.rules import Rules
from armwise_policies.snapshot import Ask, PerArm

_REQUESTS_AT_ONCE, _CELLS_AT_ONCE = 32, 1_000_000
"""More are scored together only if they share an offer, and up to so many requests × arms × columns."""


class Belief:
    """A score is the log-odds of a click, less a constant, or the expected amount in the sizes' scale."""

    def __init__(self, knowledge: Knowledge, rules: Rules) -> None:
        tastes, table = knowledge.model(Tastes), knowledge.arms.copy()
        cohorts = tastes.chance.cohorts
        self.decisions, self.rewards = float(cohorts.decisions.sum()), cohorts.rewards
        self._chance = Scorer(tastes.chance, CLICKS, table)
        self._size = None if rules.binary else Scorer(tastes.size, _link_of_sizes(tastes, rules), table)
        self._scorers = [self._chance, self._size] if self._size else [self._chance]
        decisions, rewards = np.add(tastes.chance.remembered.sum(axis=0), [self.decisions, self.rewards])
        self._always_rewarded = (
            not rules.binary
            and rewards > decisions / 2  # Which spares most experiments a fit of the rates.
            and knowledge.model(Rates).belief(knowledge, rules).always_rewarded
        )
        heard = np.zeros(len(table) + 1)
        heard[tastes.chance.seats.row] = tastes.chance.seats.heard
        self._priors_of = PerArm(partial(_priors, table, heard))
        self.has_priors = False
        """Whether any arm that has been scored has a prior."""

    def scores(self, ask: Ask) -> tuple[Floats, Floats]:
        """(size or 1, k) twice: means and standard deviations."""
        terms = Terms.of(ask.contexts or repeat(None, len(ask.offers)))
        readers = [scorer.layout.matrix(terms) for scorer in self._scorers]
        cells = ask.offers.shape[1] * max(x.shape[1] for x in readers)
        step = max(_CELLS_AT_ONCE // cells if len(ask.offers) == 1 else 0, _REQUESTS_AT_ONCE)
        pieces = [self._piece(ask, readers, slice(at, at + step)) for at in range(0, len(terms), step)]
        mean, variance = np.concatenate(pieces, axis=1)
        return mean, np.sqrt(np.maximum(variance, 0))

    def at_stake(self, mean: Floats, deviation: Floats) -> Floats:
        """Where a click is all but certain, log-odds are very uncertain and yet there is little to gain."""
        if self._size:
            return deviation
        headroom = 1 - CLICKS.mean(mean.max(axis=1, keepdims=True) + CLICKS.centre)
        return np.minimum(deviation, 0.5 + 2 * headroom)

    def _piece(self, ask: Ask, readers: list[Floats], piece: slice) -> Floats:
        """(2, requests, k): means and variances."""
        readers = [x[piece] for x in readers]
        if len(ask.offers) == 1:
            return np.array(self._of_one_offer(ask, readers)[:2])[:, 1:]
        # One product over the arms of all these requests is quicker than one for each.
        codes, place = np.unique(ask.offers[piece], return_inverse=True)
        scores = self._of_one_offer(Ask(ask.arms, codes[None]), readers)
        return np.array(scores[:2])[:, 1 + np.arange(len(place))[:, None], place]

    def _of_one_offer(self, ask: Ask, readers: list[Floats]) -> Scores:
        mean, weight, heard = self._priors_of(ask)[0].T
        self.has_priors |= bool(weight.any())
        if not self._size:
            return clicks(self._chance.scores(ask, readers[0]), Priors(mean, weight), heard)
        odds = None if self._always_rewarded else self._chance.scores(ask, readers[0])
        return amounts(odds, self._size.scores(ask, readers[1]), self._size.link, Priors(mean, weight), heard)


def _priors(table: ArmTable, heard: Floats, arms: Sequence[Arm]) -> Floats:
    """(arms, 3): each prior's mean and weight, and the arm's part of `heard`, which goes by row."""
    return np.column_stack([*Priors.of(arms, table), heard[table.find(arms)]])


def _link_of_sizes(tastes: Tastes, rules: Rules) -> Link:
    """Until there are amounts to give the scale, inherited ones or the listed arms' priors do."""
    if tastes.size.seats.squares.any():
        return tastes.size.link
    rewards, total = tastes.size.remembered.T
    if total.any():
        return Linear.of(
            rewards.sum(), total.sum(), squares=2 * total @ (total / rewards.clip(1e-9)), noise=1
        )
    largest = max([abs(arm.prior.mean) for arm in rules.listed if arm.prior], default=0)
    return Linear.of(decisions=1, total=0, squares=(largest / USUAL_CHANCE) ** 2 or 1, noise=1)
