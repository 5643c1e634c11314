"""The counted model of a journey, which every journey policy keeps up and results are read from."""

from dataclasses import dataclass, field, replace

import numpy as np

from armwise_policies.arm_table import ArmTable
from armwise_policies.arrays import Bools, Floats, Ints
from armwise_policies.codec import stored
from armwise_policies.events import Decisions, Events, Stepped
from armwise_policies.fields import MAX_STATES
from armwise_policies.knowledge import Model
from armwise_policies.models.journeys.action_values import ActionValues
from armwise_policies.models.journeys.clock import TINY
from armwise_policies.models.journeys.keys import row_of
from armwise_policies.models.journeys.mdp import Mdp
from armwise_policies.models.journeys.table import Table
from armwise_policies.models.journeys.visits import MAX_PAIRS, Evidence, Visits
from armwise_policies.rules import Rules

MAX_MOVES = 200_000


@stored("transitions")
@dataclass
class Transitions(Model):
    """Past `MAX_PAIRS` or `MAX_MOVES` the rarest make room. A state past `MAX_STATES` counts as an end."""

    began: float = 0.0
    """When the first step was served."""
    visits: Visits = field(default_factory=Visits)
    moves: Table = field(default_factory=Table)
    """How often a pair led to a state, under the pair's key × MAX_STATES + that state."""
    action_values: ActionValues | None = None
    """Kept while a model-free policy serves."""

    def fold(self, events: Events, arms: ArmTable, rules: Rules) -> None:
        if (fade := self.visits.advance(events.now, rules.half_life_seconds)) < 1:
            self.moves["count"] *= fade
        events = events.where(_in_a_journey)
        events = replace(events, rewarded=[self.visits.without_stall(part) for part in events.rewarded])
        if events.decided and not self.visits.index:
            self.began = float(events.decided.time[0])
        elif not events.decided and not len(self.visits.pairs):
            return
        self.visits.fold(events)
        if events.stepped:
            self._move(events.stepped)
        if self.action_values:
            self.action_values.fold(events, self.visits, arms, fade)
        self._trim()

    def forget(self, rows: Ints) -> None:
        self.visits.pairs.keep(~np.isin(row_of(self.visits.pairs.keys), rows))
        self._drop_loose_moves()
        if self.action_values:
            self.action_values.forget(rows)

    def mdp(self, evidence: Evidence, discount: float, hope: float, counts: Floats | None = None) -> Mdp:
        """The model as counted, or with other `counts` of its moves. An unexplored state is worth `hope`."""
        counts = self.moves["count"] if counts is None else counts
        source = self.sources()
        share = evidence.onward / np.maximum(np.bincount(source, counts, len(evidence.state)), TINY)
        return Mdp(
            discount=discount,
            floor=np.where(self.visits.unexplored(evidence), hope, -np.inf),
            state=evidence.state,
            offered=evidence.offered,
            reward=evidence.reward,
            stay=np.zeros(len(evidence.state)),
            source=source,
            target=self.moves.keys % MAX_STATES,
            chance=counts * share[source],
        )

    def sources(self) -> Ints:
        """Each move's pair."""
        ends = self.moves.keys.searchsorted((self.visits.pairs.keys + 1) * MAX_STATES)
        return np.arange(len(ends)).repeat(np.diff(ends, prepend=0))

    def _move(self, stepped: Stepped) -> None:
        pair, target = self.visits.keys(stepped.of), self.visits.find_states(stepped.next_state)
        kept = (target >= 0) & (self.visits.pairs.find(pair) >= 0)
        place = self.moves.admit((pair * MAX_STATES + target)[kept])
        self.moves.add("count", place, self.visits.clock.weight(stepped.of)[kept])

    def _trim(self) -> None:
        pairs = self.visits.pairs
        if len(pairs) > MAX_PAIRS:
            pairs.keep_highest(MAX_PAIRS, pairs["served"])
            self._drop_loose_moves()
        if len(self.moves) > MAX_MOVES:
            self.moves.keep_highest(MAX_MOVES, self.moves["count"])

    def _drop_loose_moves(self) -> None:
        self.moves.keep(self.visits.pairs.find(self.moves.keys // MAX_STATES) >= 0)


def _in_a_journey(decisions: Decisions) -> Bools:
    return np.zeros(len(decisions.arm), np.bool_) if decisions.state is None else decisions.state.astype(bool)
