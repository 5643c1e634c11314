"""Which snapshot serves an experiment's goal: the policy's own, or top-two sampling around it."""

from collections.abc import Sequence

import numpy as np

from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.belief import Belief
from armwise_policies.models.rates import Rates
from armwise_policies.settings import Settings
from armwise_policies.snapshot import DRAWS, Ask, PerArm, Snapshot

_EVENLY = 0.02
"""The share served uniformly, so that no prior and no run of bad luck keeps an arm out of the comparison."""


def snapshot_for_goal(knowledge: Knowledge, settings: Settings, rng: np.random.Generator) -> Snapshot:
    snapshot = settings.policy.snapshot(knowledge, settings, rng)
    if not seeks_verdict(settings):
        return snapshot
    return TopTwo(snapshot, knowledge.model(Rates).belief(knowledge, settings), settings.binary)


def seeks_verdict(settings: Settings) -> bool:
    return settings.goal == "learn" and _follows_goal(settings)


def could_learn_sooner(settings: Settings) -> bool:
    return settings.goal == "earn" and _follows_goal(settings) and len(settings.listed) > 1


def _follows_goal(settings: Settings) -> bool:
    """A fixed split stays as it is weighted, and a journey has no one best arm to find."""
    return settings.policy.kind != "fixed" and not settings.policy.journey


class TopTwo(Snapshot):
    """Half the time the policy's pick, the leader; else a challenger to it (Russo 2020, with β = ½).

    The challengers share their half by how little evidence sets each below the best arm, which makes them
    all fall at about the same time. They share it smoothly, as arms that take turns compare less well.
    """

    def __init__(self, policy: Snapshot, belief: Belief, binary: bool) -> None:
        super().__init__()
        self._policy = policy
        # With amounts, even an arm that is far behind has to show its tail before it is beaten.
        self._steepness = 8 if binary else 2

        def summarise(arms: Sequence[Arm]) -> Floats:
            posterior = belief.pooled(arms)
            return np.column_stack([posterior.mean, posterior.deviation])

        self._summaries = PerArm(summarise)

    def explore(self, eligible: int) -> float:
        return _EVENLY

    def matching(self, ask: Ask) -> Floats:
        leader = self._policy.probabilities(ask)
        if leader.shape[1] == 1:
            return leader
        doubt = self._doubt(ask)
        # Leader i is challenged by j with probability doubt[j] / (the doubt of all but i).
        odds = leader / (doubt.sum(axis=1, keepdims=True) - doubt)
        return (leader + doubt * (odds.sum(axis=1, keepdims=True) - odds)) / 2

    def scores(self, ask: Ask) -> Floats:
        """For slates: the policy's rankings, with each arm moved to the top in its share of them."""
        edges = self.matching(ask).cumsum(axis=1)
        scores = self._policy.scores(ask)
        rows, draws = max(len(edges), len(scores)), max(scores.shape[2], DRAWS)
        luck = (np.arange(draws) + 0.5) / draws
        top = (edges[:, :, None] < luck * edges[:, -1:, None]).sum(axis=1)
        scores = np.broadcast_to(scores, (rows, *scores.shape[1:]))[:, :, np.arange(draws) % scores.shape[2]]
        np.put_along_axis(scores, top[:, None], np.inf, axis=1)
        return scores

    @np.errstate(all="ignore")
    def _doubt(self, ask: Ask) -> Floats:
        """(rows of offers, k): 1 for the best arm, and less the more standard errors an arm trails by."""
        summaries = self._summaries(ask)
        mean, error = summaries[:, :, 0], summaries[:, :, 1]
        best = np.arange(len(mean))[:, None], mean.argmax(axis=1, keepdims=True)
        behind = np.fmin(np.nan_to_num((mean[best] - mean) / np.hypot(error, error[best])), 8)
        # Close to a normal density, but its tail leaves far arms enough to be beaten too.
        return (1 + behind * behind / 16) ** -self._steepness
