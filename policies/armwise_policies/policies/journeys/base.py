"""What the journey policies share: their options and their results."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from armwise_policies.analysis.results import StateResult
from armwise_policies.arrays import Floats
from armwise_policies.fields import MAX_MAGNITUDE, Share
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.journeys.action_values import ActionValues
from armwise_policies.models.journeys.keys import row_of
from armwise_policies.models.journeys.transitions import Transitions
from armwise_policies.models.journeys.visits import Evidence
from armwise_policies.policies.base import Policy
from armwise_policies.policies.journeys.plan import Plan
from armwise_policies.rules import Rules
from armwise_policies.snapshot import Snapshot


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
        return Plan(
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
        values, rows = followed.values(followed.solve()), row_of(model.visits.pairs.keys)
        return [
            StateResult(
                state=name,
                decisions=int(model.visits.states["decisions"][place]),
                best_arm=knowledge.arms.ids[rows[best[place]]] if served[place] else None,
                value=values[place],
            )
            for name, place in model.visits.index.items()
        ]


class ModelFreePolicy(JourneyPolicy):
    epsilon: Share = Field(0.05, description="The share of decisions that pick an arm uniformly.")

    def worth(self, model: Transitions, evidence: Evidence, ceiling: float) -> Floats:
        assert model.action_values
        return model.action_values.worth(model.visits, evidence)
