"""What the journey policies share: their options, their snapshot and their results."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from armwise_policies.analysis.results import StateResult
from armwise_policies.arm_table import ArmTable
from armwise_policies.arrays import Floats, objects
from armwise_policies.fields import MAX_LIVE_ARMS, MAX_MAGNITUDE, Share
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.journeys.action_values import ActionValues
from armwise_policies.models.journeys.table import Table
from armwise_policies.models.journeys.transitions import Transitions
from armwise_policies.models.journeys.visits import MAX_PAIRS, Evidence, Visits, pair_keys
from armwise_policies.policies.base import Policy
from armwise_policies.rules import Rules
from armwise_policies.snapshot import Ask, PerArm, Snapshot

_EXPLORE_WHEN_FULL = 0.1


class JourneyPolicy(Policy):
    """Serves an arm that is untried in the request's state, or else the one worth most there."""

    discount: float = Field(0.95, ge=0, le=0.999, description="What a reward one step later is worth.")
    max_reward: float | None = Field(
        None, ge=1e-9, le=MAX_MAGNITUDE, description="The most that one step pays. Default: the most seen."
    )
    epsilon: Share = Field(0.0, description="The share of decisions that pick an arm uniformly.")

    journey: ClassVar[bool] = True

    @abstractmethod
    def worth(self, model: Transitions, evidence: Evidence, ceiling: float) -> Floats:
        """What each pair is taken to be worth when choosing. `ceiling` is the most that a step pays."""

    def action_values(self) -> ActionValues | None:
        """For a model-free policy: how it learns."""
        return None

    def prepare(self, knowledge: Knowledge, rules: Rules) -> None:
        model, wanted = knowledge.model(Transitions), self.action_values()
        if model.action_values != wanted:
            model.action_values = wanted
            if wanted:
                wanted.start(model.visits, model.mdp(model.visits.evidence(), self.discount, hope=0))

    def snapshot(self, knowledge: Knowledge, rules: Rules, rng: np.random.Generator) -> Snapshot:
        model = knowledge.model(Transitions)
        evidence = model.visits.evidence()
        ceiling = model.visits.ceiling(evidence, self.max_reward)
        return _Plan(
            model.visits, knowledge.arms, self.worth(model, evidence, ceiling) / ceiling, self.epsilon
        )

    def states(self, knowledge: Knowledge, rules: Rules) -> list[StateResult]:
        """From the counted model, without optimism. A made-up bad visit holds back a lucky arm."""
        model = knowledge.model(Transitions)
        evidence = model.visits.evidence()
        counted = model.mdp(evidence, self.discount, hope=0)
        served = np.bincount(evidence.state, evidence.offered, len(counted.floor)) > 0
        counted = replace(counted, floor=np.where(served, -np.inf, 0))
        wary = counted.with_made_up(1 / (evidence.visits + 1), evidence.reward.min(initial=0))
        wary = replace(wary, stay=counted.stay)
        best = wary.best_pairs(wary.solve())
        followed = replace(counted, offered=np.isin(np.arange(len(evidence.state)), best))
        values = followed.values(followed.solve())
        return [
            StateResult(
                state=name,
                decisions=int(model.visits.states["decisions"][place]),
                best_arm=knowledge.arms.ids[model.visits.pairs.keys[best[place]] % MAX_LIVE_ARMS]
                if served[place]
                else None,
                value=values[place],
            )
            for name, place in model.visits.index.items()
        ]


class ModelFreePolicy(JourneyPolicy):
    epsilon: Share = Field(0.05, description="The share of decisions that pick an arm uniformly.")

    def worth(self, model: Transitions, evidence: Evidence, ceiling: float) -> Floats:
        assert model.action_values
        return model.action_values.worth(model.visits, evidence)


class _Plan(Snapshot):
    def __init__(self, visits: Visits, arms: ArmTable, worth: Floats, epsilon: float) -> None:
        super().__init__()
        self._visits = Visits(index=visits.index.copy(), pairs=Table(visits.pairs.keys))
        self.states = self._visits.index.keys()
        """The names of the states that are known."""
        table = arms.copy()
        self._rows = PerArm(lambda offered: table.find(offered).astype(np.float64))
        # With no room for more pairs there are always untried ones, so they can no longer go first.
        full = len(visits.pairs) >= MAX_PAIRS
        self._explore = max(epsilon, _EXPLORE_WHEN_FULL * full)
        # Single precision makes ties of values that differ only by rounding.
        self._scores = np.append(worth.clip(-1e30, 1e30), -np.inf if full else np.inf).astype(np.float32)

    def scores(self, ask: Ask) -> Floats:
        assert ask.states is not None
        state = self._visits.find_states(objects(list(ask.states)))
        keys = pair_keys(state[:, None], self._rows(ask).astype(np.int64))
        return self._scores[self._visits.pairs.find(keys)][:, :, None]

    def matching(self, ask: Ask) -> Floats:
        scores = self.scores(ask)[:, :, 0]
        return (scores == scores.max(axis=1, keepdims=True)).astype(np.float64)

    def explore(self, eligible: int) -> float:
        return self._explore
