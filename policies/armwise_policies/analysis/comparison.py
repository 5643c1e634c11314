"""The tallies behind lifts: the listed arms against each other, and the policy against its holdout."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from armwise_policies.analysis.contrasts import Contrasts, Draws
from armwise_policies.analysis.sequences import means
from armwise_policies.analysis.tally import Tally
from armwise_policies.analysis.verdict import Finding, judge
from armwise_policies.arm_table import ArmTable
from armwise_policies.arrays import Bools, Floats, Ints
from armwise_policies.codec import stored
from armwise_policies.events import Events, Settled
from armwise_policies.rules import Rules


@stored("comparison")
@dataclass
class Comparison(Tally):
    contrasts: Contrasts = field(default_factory=Contrasts)
    finding: Finding | None = None
    question: list[Any] = field(default_factory=list)
    """The settings under which `finding` was last brought up to date."""

    def fold(self, events: Events, arms: ArmTable, rules: Rules) -> None:
        settled = events.settled
        if not settled or settled.chances is None or not rules.compared:
            return
        if (question := [rules.verdict.alpha, rules.verdict.margin, *rules.compared]) != self.question:
            # Results have been showing this verdict since the settings changed, so it has to last.
            self.finding, self.question = self.verdict(rules), question
        column = np.full(len(arms) + 1, -1)
        column[arms.find(rules.listed)] = np.arange(len(rules.compared))
        self.contrasts = self.arranged(rules)
        of = settled.of
        draws = _draws(settled, ~of.holdout, column[of.row], settled.chances, of.probability)
        self.contrasts.add(draws, rules)
        self.finding = self.verdict(rules)

    def arranged(self, rules: Rules) -> Contrasts:
        return self.contrasts.arranged(rules.compared, rules.control_id, rules)

    def verdict(self, rules: Rules) -> Finding | None:
        return judge(means(self.arranged(rules), "", len(rules.compared), rules), self.finding, rules)


@stored("holdout")
@dataclass
class Holdout(Tally):
    """Being held out or not is a draw between two arms: the policy, and the control that stands in for it."""

    contrasts: Contrasts = field(default_factory=Contrasts)
    control: str | None = None
    since: float = 0.0
    """The contrasts are of the decisions from this time on, when that became the control."""
    decisions: int = 0
    rewards: int = 0
    reward_sum: float = 0.0

    def fold(self, events: Events, arms: ArmTable, rules: Rules) -> None:
        decided = events.decided
        if self.control != rules.control_id:
            self.contrasts, self.control = Contrasts(), rules.control_id
            self.since = float(decided.time[0]) if decided else events.now
        if decided and decided.holdout.any():
            self.decisions += int(decided.count[decided.holdout & (decided.slot == 0)].sum())
        for part in events.rewarded:
            if not part.metric and part.of.holdout.any():
                held = part.of.count * part.of.holdout
                self.rewards += int(held.sum())
                self.reward_sum += float(held @ part.value)
        if (settled := events.settled) and settled.holdout_share is not None and settled.holdout_share.any():
            share, held_out = settled.holdout_share, settled.of.holdout
            chances = np.column_stack([1 - share, share])
            probability = np.where(held_out, share, 1 - share)
            self.contrasts = self.arranged(rules)
            wanted = (share > 0) & (settled.of.time >= self.since)
            draws = _draws(settled, wanted, held_out.astype(np.int64), chances, probability)
            self.contrasts.add(draws, rules)

    def arranged(self, rules: Rules) -> Contrasts:
        contrasts = self.contrasts if self.control == rules.control_id else Contrasts()
        return contrasts.arranged(("policy", "holdout"), "holdout", rules)


def _draws(settled: Settled, wanted: Bools, served: Ints, chances: Floats, probability: Floats) -> Draws:
    """The first slots of the wanted decisions."""
    count = settled.of.count * (wanted & (settled.of.slot == 0))
    return Draws(served, chances, probability, count, {"": settled.reward, **settled.metrics})
