"""How many decisions each arm's rewards so far really stand for."""

from typing import NamedTuple

import numpy as np
from scipy import special

from armwise_policies.arrays import Floats, Ints
from armwise_policies.models.cells import REWARDS, SHOWN, SIZE, SIZED, Cells, Places
from armwise_policies.models.delays import Arrivals
from armwise_policies.models.levels import Fitted, Levels
from armwise_policies.models.likelihood import Observed

_LEAST_DISPERSION = 0.02
_SURPRISE_OF_A_RISE = 7.0
"""A rise counts once it makes the data e⁷ times likelier."""
_MOST_WATCHED = 1000


class Evidence(NamedTuple):
    """By arm: counts that can be read as those of a plain binomial trial."""

    decisions: Floats
    rewards: Floats

    @classmethod
    def doubted(cls, decisions: Floats, rewards: Floats, doubt: Floats) -> "Evidence":
        """Both cut down until the rate's relative variance, (1 − rate)/rewards, has grown by `doubt`."""
        decisions = np.maximum(decisions, rewards)
        missed = (decisions - rewards + 1) / (decisions + 1)
        excess = 1 + doubt * rewards / np.maximum(missed, np.sqrt(doubt))
        return cls(decisions / excess, rewards / excess)

    def of(self, rows: Ints) -> "Evidence":
        return Evidence(self.decisions[rows], self.rewards[rows])


class Exposure(NamedTuple):
    """By arm."""

    decisions: Floats
    """What its rewards so far stand for, had all been made in the top slot and at the mean level."""
    doubt: Floats
    """The variance of the logarithm of that."""
    placed: Floats
    """Its decisions, weighted only by their slots."""
    extra_sizes: Floats
    """How many rewards' worth of size the times and slots of its rewards have added."""
    outdated_decisions: Floats
    outdated_rewards: Floats
    """Those from before a clear rise against the other arms."""

    @classmethod
    def plain(cls, decisions: Floats, placed: Floats) -> "Exposure":
        nothing = np.zeros(len(decisions))
        return cls(decisions, nothing, placed, nothing, nothing, nothing)

    def evidence(self, rewards: Floats) -> Evidence:
        return Evidence.doubted(self.decisions, rewards, self.doubt)

    def current_evidence(self, rewards: Floats) -> Evidence:
        """Without what came before an arm's rate clearly rose."""
        rewards = np.maximum(rewards - self.outdated_rewards, 0)
        return Evidence.doubted(self.decisions - self.outdated_decisions, rewards, self.doubt)


def exposure_of_chances(cells: Cells, places: Places, arrivals: Arrivals, levels: Levels) -> Exposure:
    """From how often rewards come."""
    shown, rewards = cells.sums[SHOWN], np.maximum(cells.sums[REWARDS], 0)
    # Binomial counts vary less than Poisson ones, by the factor 1 − rate.
    by_arm = places.by_arm(rewards)
    rate = by_arm @ (by_arm / (places.by_arm(shown) + 1)) / (by_arm.sum() + 1)
    dispersion = max(1 - rate, _LEAST_DISPERSION)
    observed = Observed(shown * arrivals.heard, rewards, arrivals.log_share, arrivals.pace, dispersion)
    fitted = levels.fit(places, observed)
    placed = places.by_arm(shown * fitted.position)
    outdated = _before_a_rise(places, fitted, rewards)
    return Exposure(places.by_arm(fitted.trials), fitted.doubt, placed, np.zeros(places.arms), *outdated)


def with_sizes(
    exposure: Exposure, cells: Cells, places: Places, variation: float, levels: Levels
) -> Exposure:
    """Adds the same fit for how large rewards are. `variation` is a size's variance over its mean squared."""
    rewards, sizes = np.maximum(cells.sums[SIZED], 0), np.maximum(cells.sums[SIZE], 0)
    sizes = sizes / (sizes.sum() + 1e-300) * rewards.sum()
    fitted = levels.fit(places, Observed(rewards, sizes, np.zeros(len(sizes)), 0, variation))
    shown = cells.sums[SHOWN] + 1e-100
    position = (places.by_arm(shown * fitted.position) + 1e-100) / (places.by_arm(shown) + 1e-100)
    return exposure._replace(
        extra_sizes=places.by_arm(fitted.trials - rewards), placed=exposure.placed * position
    )


def _before_a_rise(places: Places, fitted: Fitted, rewards: Floats) -> Floats:
    """(2, arms): the trials and rewards up to the likeliest time at which an arm's rate rose.

    When the leader fades, the levels take that for a quiet spell, and it shows as a rise of the others.
    """
    # Cells are in order of time, so the last ones name the arms that are still served.
    recent = places.arm[places.bucket >= places.buckets // 2][-8 * _MOST_WATCHED :]
    watched = np.unique(recent)[-_MOST_WATCHED:]
    # Running totals by watched arm and bucket. All other arms go to one more line, which is dropped.
    line = np.full(places.arms, len(watched))
    line[watched] = np.arange(len(watched))
    cell, size = line[places.arm] * places.buckets + places.bucket, (len(watched) + 1) * places.buckets
    by_bucket = np.array([np.bincount(cell, column, size) for column in (fitted.trials, rewards)])
    earlier = by_bucket.reshape(2, -1, places.buckets)[:, :-1].cumsum(axis=2)
    trials, total = earlier[:, :, -1:]
    # The log likelihood ratio of two rates, before and after each bucket, if the first is the lower.
    expected = np.minimum(earlier[0] / (trials + 1e-200), 1 - 1e-9) * total
    fewer = np.minimum(earlier[1], expected)
    surprise = special.rel_entr(fewer, expected) + special.rel_entr(total - fewer, total - expected)
    outdated = np.zeros((2, places.arms))
    if (risen := (surprise > _SURPRISE_OF_A_RISE).any(axis=1)).any():
        outdated[:, watched[risen]] = earlier[:, risen, surprise[risen].argmax(axis=1)]
    return outdated
