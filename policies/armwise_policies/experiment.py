"""One experiment, pure. The service drives it from Redis and the simulator from a virtual clock."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from armwise_policies.analysis.report import TALLIES, report
from armwise_policies.analysis.results import Results
from armwise_policies.analysis.totals import Totals
from armwise_policies.arrays import Floats
from armwise_policies.events import Events, Rewarded, Settled
from armwise_policies.goals import snapshot_for_goal
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.rates import Rates
from armwise_policies.settings import Settings
from armwise_policies.snapshot import Snapshot


@dataclass
class Experiment:
    """Decide from a `snapshot`, `fold` what happened, and read the `results`."""

    settings: Settings
    knowledge: Knowledge = field(default_factory=Knowledge)
    totals: Totals = field(default_factory=Totals)

    def __post_init__(self) -> None:
        self.configure(self.settings)

    def configure(self, settings: Settings) -> None:
        """Take on new settings. Nothing that has been learned is lost, unless a cap makes it untrue."""
        self.settings = settings
        self.knowledge.arms.redescribe(settings.listed)
        largest_reward = self.knowledge.model(Rates).amounts.unit
        self.knowledge.recap(settings.reward.cap or np.inf, largest_reward)
        self.knowledge.model(Rates)
        for kind in TALLIES:
            self.knowledge.model(kind)
        settings.policy.prepare(self.knowledge, settings)

    @property
    def uses_context(self) -> bool:
        return any(model.uses_context for model in self.knowledge.models.values())

    def snapshot(self, rng: np.random.Generator) -> Snapshot:
        return snapshot_for_goal(self.knowledge, self.settings, rng)

    def fold(self, events: Events) -> None:
        """Learn from events, each of which must be given exactly once."""
        knowledge = self.knowledge
        knowledge.now = max(knowledge.now, events.now)
        self._seat_arms(events)
        events = self._capped(events)
        self.totals.fold(events, len(knowledge.arms))

        live = events.where(lambda decisions: decisions.row >= 0)
        rewards = [_cap_rewarded(part, self.settings.reward.cap) for part in live.rewarded if not part.metric]
        teaching = replace(live, rewarded=rewards).where(lambda decisions: ~decisions.holdout)
        for name, model in knowledge.models.items():
            seen = live if model.tally else teaching
            if name in knowledge.since:
                seen = _after(seen, knowledge.since[name])
            model.fold(seen, knowledge.arms, self.settings)

    def results(self, refused: Mapping[str, int] | None = None) -> Results:
        """`refused` counts the rewards that never became events, by outcome: expired and unknown."""
        return report(self.knowledge, self.totals, self.settings, refused or {})

    def _seat_arms(self, events: Events) -> None:
        arms = self.knowledge.arms
        if events.decided and len(events.decided.arm):
            freed = arms.admit(events.decided, self.settings.listed)
            if len(freed):
                self.totals.retire(freed, len(arms))
                for model in self.knowledge.models.values():
                    model.forget(freed)
        for decisions in events.decisions():
            decisions.row = arms.locate(decisions)

    def _capped(self, events: Events) -> Events:
        caps = self.settings.caps
        rewarded = [
            _cap_rewarded(part, caps.get(part.metric) if part.cap is None else part.cap)
            for part in events.rewarded
        ]
        settled = _cap_settled(events.settled, caps) if events.settled and caps else events.settled
        return replace(events, rewarded=rewarded, settled=settled)


def _cap_rewarded(part: Rewarded, cap: Floats | float | None) -> Rewarded:
    if cap is None:
        return part
    before, after = np.clip([part.before, part.before + part.value], -cap, cap)
    return replace(part, before=before, value=np.where(np.isinf(cap), part.value, after - before))


def _cap_settled(part: Settled, caps: Mapping[str, float]) -> Settled:
    """By today's caps, so that a new one speeds the verdict at once."""
    totals = {"": part.reward, **part.metrics}
    totals |= {name: totals[name].clip(-cap, cap) for name, cap in caps.items() if name in totals}
    return replace(part, reward=totals.pop(""), metrics=totals)


def _after(events: Events, time: float) -> Events:
    return events.where(lambda decisions: decisions.time > time)
