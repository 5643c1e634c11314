"""How often each pair of a state and an arm was served, what it paid, and how often the journey went on.

Feedback that is still awaited is left out, as `clock.py` says, by each state's own delays, for rewards and
for steps apart. What has arrived or settled counts in full, so any error passes. The columns:

    pairs   served, settled, rewarded      decisions: all, those whose window closed, those that paid
            resolved, moved                those known to have ended or gone on, and those that went on
            reward, reward_squares         sums over the decisions' totals
            reward_awaited, step_awaited   the part of `served` whose feedback is yet to come
            heard_served, heard_visits     `served`, and the visits that it made, as of the last reward
            round                          its state's round when it was last served
    states  decisions, round, largest      a round is a fold that served it; the largest total earned
            rewards, reward_delays         how many arrived, and the sum of their delays
            steps, step_delays             the same for next steps
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from armwise_policies.arm_table import ArmTable
from armwise_policies.arrays import Bools, Floats, Ints, Objects
from armwise_policies.codec import stored
from armwise_policies.events import ABANDONED, Decisions, Events, Rewarded, Settled, Stepped
from armwise_policies.fields import MAX_STATES
from armwise_policies.models.delays import chance_of_stall
from armwise_policies.models.journeys.clock import TINY, Clock
from armwise_policies.models.journeys.keys import look_up, pair_keys, state_of
from armwise_policies.models.journeys.stall import Stall
from armwise_policies.models.journeys.table import Table

MAX_PAIRS = 100_000
_IDLE_ROUNDS = 100
"""After this many folds in which its state was served and it was not, an arm may no longer be on offer."""
_FADING = (
    *("served", "settled", "rewarded", "resolved", "moved"),
    *("reward", "reward_squares", "reward_awaited", "step_awaited", "heard_served", "heard_visits"),
)


class Evidence(NamedTuple):
    """One entry for each pair."""

    state: Ints
    offered: Bools
    """Whether it was served lately. Only such a pair adds to the value of its state."""
    reward_visits: Floats
    reward: Floats
    variance: Floats
    step_visits: Floats
    onward: Floats
    """The chance that the journey goes on."""

    @property
    def visits(self) -> Floats:
        return np.minimum(self.reward_visits, self.step_visits)


@stored("journey_visits")
@dataclass
class Visits:
    clock: Clock = field(default_factory=Clock)
    stall: Stall = field(default_factory=Stall)
    index: dict[str, int] = field(default_factory=dict)
    """Each state's place in `states`."""
    states: Table = field(default_factory=Table)
    pairs: Table = field(default_factory=Table)

    def fold(self, events: Events) -> None:
        """Take in events whose decisions all have a state."""
        if events.decided:
            self._admit(events.decided)
        for rewarded in events.rewarded:
            self._reward(rewarded)
        if events.stepped:
            self._step(events.stepped)
        if events.settled:
            self._settle(events.settled)
        if events.decided:  # Last, so that the delays in this very fold count.
            self._serve(events.decided)
        self._listen(events)

    def without_stall(self, rewarded: Rewarded) -> Rewarded:
        """The same rewards, arriving when they would have if no stall had held them up."""
        if not len(self.states):
            return rewarded
        assert rewarded.of.state is not None
        usual = self._delay("reward")[self.find_states(rewarded.of.state)]
        held_up = self.stall.held_up(rewarded.arrived - rewarded.of.time, usual, self.clock.now)
        return replace(rewarded, arrived=rewarded.arrived - held_up)

    def advance(self, now: float, half_life: float | None) -> float:
        """Let time pass. Returns the factor by which evidence has faded."""
        elapsed, state = self.clock.advance(now, half_life), state_of(self.pairs.keys)
        self.stall.advance(self.clock.now)
        for kind in ("reward", "step"):
            self.pairs[f"{kind}_awaited"] *= np.exp(-elapsed / self._delay(kind))[state]
        if (fade := 0.5 ** (elapsed / self.clock.half_life)) < 1:
            for name in _FADING:
                self.pairs[name] *= fade
        return fade

    def evidence(self) -> Evidence:
        pairs = self.pairs
        state = state_of(pairs.keys)
        reward_visits = self._reward_visits()
        if self.stall.chance:
            # A pair that has never paid goes on counting, or a hopeful policy would serve nothing else.
            reward_visits -= self.stall.chance * self._unheard(reward_visits) * (pairs["rewarded"] > 0)
        step_visits = np.maximum(pairs["served"] - pairs["step_awaited"], np.maximum(pairs["resolved"], TINY))
        reward = pairs["reward"] / reward_visits
        variance = np.maximum(pairs["reward_squares"] / reward_visits - reward**2, 0)
        offered = self.states["round"][state] - pairs["round"] < _IDLE_ROUNDS
        onward = pairs["moved"] / step_visits
        return Evidence(state, offered, reward_visits, reward, variance, step_visits, onward)

    def unexplored(self, evidence: Evidence) -> Bools:
        """The states that may have an untried arm. Such arms go first, so a repeat shows none is left."""
        offered = np.bincount(evidence.state, evidence.offered, len(self.index))
        return (self.states["decisions"] <= offered) | (offered == 0)

    @property
    def largest(self) -> float:
        """The largest total, of either sign, that one decision has earned."""
        return float(self.states["largest"].max(initial=0))

    def ceiling(self, evidence: Evidence, max_reward: float | None) -> float:
        """The most that a step is taken to pay: as told, unless a pair pays more, or else as seen."""
        if max_reward is None:
            return max(self.largest, TINY) if self.largest else 1.0
        return float(evidence.reward.max(initial=max_reward))

    def find_states(self, names: Objects) -> Ints:
        return look_up(self.index, names)

    def keys(self, decisions: Decisions) -> Ints:
        assert decisions.state is not None
        return pair_keys(self.find_states(decisions.state), decisions.row)

    def next_keys(self, stepped: Stepped, arms: ArmTable) -> Ints:
        return pair_keys(self.find_states(stepped.next_state), look_up(arms.rows, stepped.next_arm))

    def _admit(self, decided: Decisions) -> None:
        assert decided.state is not None
        for name in dict.fromkeys(decided.state.tolist()):
            if name not in self.index and len(self.index) < MAX_STATES:
                self.index[name] = len(self.index)
        self.states.admit(np.arange(len(self.states), len(self.index)))
        keys = self.keys(decided)
        self.pairs.admit(keys[keys >= 0])

    def _locate(self, decisions: Decisions) -> tuple[Ints, Ints, Floats]:
        """Each decision's pair, state and weight. The weight is 0 where the pair is not kept."""
        place = self.pairs.find(self.keys(decisions))
        return place, state_of(self.pairs.keys[place]), self.clock.weight(decisions) * (place >= 0)

    def _serve(self, decided: Decisions) -> None:
        place, state, weight = self._locate(decided)
        self.pairs.add("served", place, weight)
        for kind in ("reward", "step"):
            awaited = self.clock.awaited(decided.time, self._delay(kind)[state])
            self.pairs.add(f"{kind}_awaited", place, weight * awaited)
        kept = place >= 0
        self.states.add("decisions", state, decided.count * kept.astype(np.float64))
        self.states["round"][state[kept]] += 1
        self.pairs["round"][place[kept]] = self.states["round"][state[kept]]

    def _reward(self, rewarded: Rewarded) -> None:
        place, state, weight = self._locate(rewarded.of)
        total = rewarded.before + rewarded.value
        np.maximum.at(self.states["largest"], state, np.abs(total) * (place >= 0))
        self.pairs.add("rewarded", place, weight * (rewarded.before == 0))
        self.pairs.add("reward", place, weight * rewarded.value)
        self.pairs.add("reward_squares", place, weight * (total**2 - rewarded.before**2))
        self._note_delays(
            "reward", state, weight * (rewarded.value != 0), rewarded.arrived - rewarded.of.time
        )

    def _step(self, stepped: Stepped) -> None:
        place, state, weight = self._locate(stepped.of)
        moved = weight * (self.find_states(stepped.next_state) >= 0)
        self.pairs.add("resolved", place, weight)
        self.pairs.add("moved", place, moved)
        self._note_delays("step", state, moved, self.clock.age(stepped.of.time))

    def _settle(self, settled: Settled) -> None:
        place, _, weight = self._locate(settled.of)
        self.pairs.add("settled", place, weight)
        self.pairs.add("resolved", place, weight * (settled.next_key == ABANDONED))

    def _listen(self, events: Events) -> None:
        """Note how far rewards have been heard of, and judge the silence since."""
        pairs, stall, visits = self.pairs, self.stall, self._reward_visits()
        if events.decided:
            stall.last_decision = float(events.decided.time[-1])
        if events.rewarded:
            left = stall.hear(max(float(part.arrived.max()) for part in events.rewarded), self.clock.now)
            for name, present in (("heard_served", pairs["served"]), ("heard_visits", visits)):
                pairs[name] = present + left * (pairs[name] - present)
        # Silence is no surprise once decisions have stopped too: their rewards may simply all be in.
        silent = np.minimum(self._unheard(visits), pairs["served"] - pairs["heard_served"])
        stall.chance = chance_of_stall(pairs["rewarded"], np.maximum(1 - silent / visits, TINY))

    def _known(self) -> Floats:
        """The visits that count in full, whatever the delays."""
        return np.maximum(np.maximum(self.pairs["settled"], self.pairs["rewarded"]), TINY)

    def _reward_visits(self) -> Floats:
        return np.maximum(self.pairs["served"] - self.pairs["reward_awaited"], self._known())

    def _unheard(self, visits: Floats) -> Floats:
        """The part of `visits` that was added during the silence, and may still pay."""
        return np.maximum(visits - np.maximum(self.pairs["heard_visits"], self._known()), 0)

    def _note_delays(self, kind: str, state: Ints, weight: Floats, delay: Floats) -> None:
        self.states.add(f"{kind}s", state, weight)
        self.states.add(f"{kind}_delays", state, weight * np.maximum(delay, 0))

    def _delay(self, kind: str) -> Floats:
        """Each state's mean delay of a "reward" or a "step". That of all states counts as one observation."""
        total, count = self.states[f"{kind}_delays"], self.states[f"{kind}s"]
        return (total + total.sum() / max(count.sum(), 1)) / (count + 1) + TINY
