"""What is believed of each offered arm for each reader, at one moment: a mean and a standard deviation."""

from collections.abc import Sequence
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from armwise_policies.arm_table import ArmTable
from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.context.links import USUAL_CHANCE, Linear, Link, Logistic
from armwise_policies.models.context.scorer import Scorer, observed
from armwise_policies.models.context.scores import Scores
from armwise_policies.models.context.tastes import Tastes
from armwise_policies.models.context.terms import Terms
from armwise_policies.models.priors import Priors
from armwise_policies.models.rates import Rates
from armwise_policies.rules import Rules
from armwise_policies.snapshot import Ask, PerArm

_CELLS_AT_ONCE = 250_000
_OFFERS_AT_ONCE = 32
_CLICKS = Logistic()


class _Priors(NamedTuple):
    """By arm. One without a prior has a weight of 0."""

    mean: Floats
    weight: Floats
    heard: Floats
    """The decisions that can refute it."""

    def trusted(self, stated: Floats, *, found: Floats) -> Floats:
        """The weight that is left, if the prior states one rate and those decisions show another."""
        return Priors(stated, self.weight).trusted(self.heard, self.heard * found).weight


class Belief:
    """A score is the log-odds of a click, less a constant, or the expected amount, over a constant."""

    def __init__(self, knowledge: Knowledge, rules: Rules) -> None:
        tastes, table = knowledge.model(Tastes), knowledge.arms.copy()
        cohorts = tastes.chance.cohorts
        self.decisions, self.rewards = float(cohorts.decisions.sum()), cohorts.rewards
        self._chance = Scorer(tastes.chance, _CLICKS, table)
        self._size = None if rules.binary else Scorer(tastes.size, _link_of_sizes(tastes, rules), table)
        self._scorers = [self._chance, self._size] if self._size else [self._chance]
        self._always_rewarded = (
            not rules.binary
            and self.rewards > self.decisions / 2  # Which spares most experiments a fit of the rates.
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
        step = _CELLS_AT_ONCE // cells + 1 if len(ask.offers) == 1 else _OFFERS_AT_ONCE
        pieces = [self._piece(ask, readers, slice(at, at + step)) for at in range(0, len(terms), step)]
        mean, variance = np.concatenate(pieces, axis=1)
        return mean, np.sqrt(np.maximum(variance, 0))

    def at_stake(self, mean: Floats, deviation: Floats) -> Floats:
        """Where a click is all but certain, log-odds are very uncertain and yet there is little to gain."""
        if self._size:
            return deviation
        headroom = 1 - _CLICKS.mean(mean.max(axis=1, keepdims=True) + _CLICKS.centre)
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
        odds, priors = self._chance.scores(ask, readers[0]), _Priors(*self._priors_of(ask)[0].T)
        self.has_priors |= bool(priors.weight.any())
        if self._size:
            chances = _certain(odds) if self._always_rewarded else _chances(odds)
            return _amounts(chances, self._size.scores(ask, readers[1]), self._size.link, priors)
        if not priors.weight.any():
            return odds
        weight = priors.trusted(priors.mean, found=_CLICKS.mean(odds.mean[0] + _CLICKS.centre))
        return odds.given(*observed(_CLICKS, weight, weight * priors.mean))


def _priors(table: ArmTable, heard: Floats, arms: Sequence[Arm]) -> Floats:
    """(arms, 3): the parts of `_Priors`. `heard` goes by row of the table."""
    priors = (table.describe(arm).prior for arm in arms)
    stated = [(prior.mean, prior.weight) if prior else (0, 0) for prior in priors]
    return np.column_stack([stated, heard[table.find(arms)]])


def _certain(odds: Scores) -> Scores:
    return odds.mapped(np.ones(odds.mean.shape), np.zeros(odds.mean.shape))


def _chances(odds: Scores) -> Scores:
    """The slope is taken over the way up, as a chance that looks low may well be several times higher."""
    score, way_up = odds.mean + np.float64(_CLICKS.centre), 2 * np.sqrt(np.maximum(odds.variance, 1e-12))
    chance = _CLICKS.mean(score)
    return odds.mapped(chance, (_CLICKS.mean(score + way_up) - chance) / way_up)


def _amounts(chances: Scores, sizes: Scores, link: Link, priors: _Priors) -> Scores:
    """Chance times size, joined with the arms' priors. The unit is the scale of the sizes' link."""
    sizes = sizes._replace(mean=sizes.mean + np.float64(link.centre / link.scale))
    amounts, chance, size = chances.times(sizes), chances.mean[0], sizes.mean[0]
    if not priors.weight.any():
        return amounts
    stated = priors.mean.clip(-1e30 * link.scale, 1e30 * link.scale) / link.scale
    # One decision's variance, halfway between the chance that is found and the one that the prior implies.
    chance = (chance + (stated * size / (size**2 + 1e-12)).clip(0, 1)) / 2
    noise = chance * ((1 - chance) * size**2 + link.dispersion / link.scale**2)
    # The prior is in as much doubt as a fair coin would be, that is off by as many standard deviations.
    heads = (0.5 + (amounts.mean[0] - stated) / (2 * np.sqrt(noise))).clip(0, 1)
    return amounts.given(stated, priors.trusted(np.full(len(heads), 0.5), found=heads) / noise)


def _link_of_sizes(tastes: Tastes, rules: Rules) -> Link:
    """Until there are amounts to give the scale, the listed arms' priors do."""
    if tastes.size.seats.squares.any():
        return tastes.size.link
    largest = max([abs(arm.prior.mean) for arm in rules.listed if arm.prior], default=0)
    return Linear.of(decisions=1, total=0, squares=(largest / USUAL_CHANCE) ** 2 or 1, noise=1)
