"""The model behind the contextual policies: who rewards which arm, and with how much."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from armwise_policies.arm_table import ArmTable
from armwise_policies.arrays import Floats, Ints
from armwise_policies.codec import stored
from armwise_policies.events import Events, Rewarded
from armwise_policies.knowledge import Model
from armwise_policies.models.context.regression import Regression
from armwise_policies.models.exposure import Evidence
from armwise_policies.rules import Rules

_MOST_INHERITED = 300
"""An arm's past counts as so many rewards at most, since times may have changed."""


@stored("context")
@dataclass
class Tastes(Model):
    """A hurdle model: the expected reward is the chance of one times its size.

    Apart, a rare purchase is judged as precisely as a click is, however much the amounts vary.
    """

    uses_context: ClassVar[bool] = True

    chance: Regression = field(default_factory=Regression)
    size: Regression = field(default_factory=lambda: Regression(linear=True))
    """Sees only the decisions that were rewarded, and nothing if rewards are binary."""

    def start_from(self, evidence: Evidence, sizes: Floats) -> None:
        """Take over what another policy has learned of each arm, as holding for the average reader."""
        share = _MOST_INHERITED / np.maximum(evidence.rewards, _MOST_INHERITED)
        decisions, rewards = share * evidence
        self.chance.remembered = np.column_stack([decisions, rewards])
        self.size.remembered = np.column_stack([rewards, rewards * sizes])

    def fold(self, events: Events, arms: ArmTable, rules: Rules) -> None:
        rewarded = [part.where(part.value != 0) for part in events.rewarded if part.value.any()]
        self.chance.fold(replace(events, rewarded=[_as_clicks(part) for part in rewarded]), arms, rules)
        for part in () if rules.binary else rewarded:
            self.size.fold(_as_sizes(part, events), arms, rules)

    def forget(self, rows: Ints) -> None:
        self.chance.forget(rows)
        self.size.forget(rows)


def _as_clicks(rewarded: Rewarded) -> Rewarded:
    first = rewarded.where(rewarded.before == 0)
    return replace(first, value=np.ones(len(first.value)))


def _as_sizes(rewarded: Rewarded, events: Events) -> Events:
    """A decision enters with its first reward, and further ones add to it."""
    rewarded = rewarded.where(rewarded.of.time.argsort(kind="stable"))
    first = rewarded.before == 0
    return replace(events, decided=rewarded.of.where(first) if first.any() else None, rewarded=[rewarded])
