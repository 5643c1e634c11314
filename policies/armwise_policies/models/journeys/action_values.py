"""Values learned without a model: by temporal differences here, and from whole returns in `returns.py`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from armwise_policies.arm_table import ArmTable
from armwise_policies.arrays import Floats, Ints
from armwise_policies.codec import stored
from armwise_policies.events import Events, Stepped
from armwise_policies.models.journeys.clock import TINY
from armwise_policies.models.journeys.mdp import Mdp, state_values
from armwise_policies.models.journeys.visits import Evidence, Visits


@dataclass
class ActionValues(ABC):
    """Keeps its numbers in columns of `Visits.pairs`. Two are equal if they learn in the same way."""

    discount: float
    max_reward: float | None

    @abstractmethod
    def start(self, visits: Visits, counted: Mdp) -> None:
        """Begin from what the counted model knows, so that a change of policy loses nothing."""

    @abstractmethod
    def fold(self, events: Events, visits: Visits, arms: ArmTable, fade: float) -> None:
        """Take in events that `visits` has just taken in."""

    @abstractmethod
    def worth(self, visits: Visits, evidence: Evidence) -> Floats:
        """Each pair's value Q."""

    def forget(self, rows: Ints) -> None:  # noqa: B027
        """Drop whatever is kept about these arms outside `Visits.pairs`."""

    def most(self, visits: Visits, evidence: Evidence) -> float:
        return visits.ceiling(evidence, self.max_reward) / (1 - self.discount)


@stored("temporal_differences")
@dataclass
class TemporalDifferences(ActionValues):
    """Q ← (1 − α)Q + α(r + γQ′), kept in parts because the reward, the step and the end arrive apart.

    Q is the mean reward + γ × the chance of going on × `ahead`, the running average of Q′. One made-up visit
    worth max_reward / (1 − γ) is the optimistic start.
    """

    on_policy: bool = False
    """Q′ is that of the arm served next (SARSA), not that of the best arm (Q-learning)."""
    learning_rate: float | None = None
    bonus: float = 0.0

    def start(self, visits: Visits, counted: Mdp) -> None:
        ahead = counted.ahead(counted.values(counted.solve()))
        visits.pairs["ahead"] = ahead / np.maximum(visits.evidence().onward, TINY)

    def fold(self, events: Events, visits: Visits, arms: ArmTable, fade: float) -> None:
        if not events.stepped:
            return
        pairs, evidence = visits.pairs, visits.evidence()
        place = pairs.find(visits.keys(events.stepped.of))
        next_state = visits.find_states(events.stepped.next_state)
        kept = (place >= 0) & (next_state >= 0)
        weight = visits.clock.weight(events.stepped.of)[kept]
        targets = self._targets(events.stepped, next_state, visits, evidence, arms)[kept]
        fresh = np.bincount(place[kept], weight, len(pairs)).astype(np.float64)
        mean = np.bincount(place[kept], weight * targets, len(pairs)) / np.maximum(fresh, TINY)
        pairs["ahead"] += self._rate(fresh, pairs["moved"]) * (mean - pairs["ahead"])

    def worth(self, visits: Visits, evidence: Evidence) -> Floats:
        count, most = evidence.visits, self.most(visits, evidence)
        learned = evidence.reward + self.discount * evidence.onward * visits.pairs["ahead"]
        bonus = self.bonus * most * (1 - self.discount) / np.sqrt(np.maximum(count, 1))
        return np.minimum((count * learned + most) / (count + 1) + bonus, most)

    def _targets(
        self, stepped: Stepped, next_state: Ints, visits: Visits, evidence: Evidence, arms: ArmTable
    ) -> Floats:
        worth = self.worth(visits, evidence)
        floor = np.where(visits.unexplored(evidence), self.most(visits, evidence), -np.inf)
        best = state_values(floor, evidence.state, evidence.offered, worth)[next_state]
        if not self.on_policy:
            return best
        served = visits.pairs.find(visits.next_keys(stepped, arms))
        return np.where(served >= 0, worth[served], best)

    def _rate(self, fresh: Floats, total: Floats) -> Floats:
        """α for `fresh` steps at once. For one step the default is (H + 1)/(H + n) (Jin et al. 2018)."""
        if self.learning_rate:  # The first steps are averaged, having nothing before them.
            return np.maximum(1 - (1 - self.learning_rate) ** fresh, fresh / np.maximum(total, TINY))
        horizon = 1 / (1 - self.discount)
        return (horizon + 1) * fresh / np.maximum(horizon * fresh + total, TINY)
