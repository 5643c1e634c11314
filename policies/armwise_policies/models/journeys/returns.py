"""Monte Carlo values: each pair's mean discounted reward from its decision to the end of the journey.

That needs the steps of open journeys, of which there may be millions, so a sample is followed. Each step
draws a priority, which all later steps of its journey inherit, and the highest priorities are kept. Whether
a step is kept thus never depends on what came after it.
"""

from dataclasses import dataclass, field

import numpy as np

from armwise_policies.arm_table import ArmTable
from armwise_policies.arrays import Floats, Ints
from armwise_policies.codec import stored
from armwise_policies.events import Decisions, Events, Stepped
from armwise_policies.models.journeys.action_values import ActionValues
from armwise_policies.models.journeys.clock import TINY, Clock
from armwise_policies.models.journeys.keys import row_of
from armwise_policies.models.journeys.mdp import Mdp
from armwise_policies.models.journeys.table import Table, scrambled
from armwise_policies.models.journeys.visits import Evidence, Visits

MAX_FOLLOWED = 5_000
_NEGLIGIBLE = 1e-3
_SUMMED = ("reward", "open", "rewards", "arrivals")
"""Each has a twin, `tail_…`: its discounted sum over a step and all later steps of the journey."""


@stored("returns")
@dataclass
class Returns(ActionValues):
    """A return that may still grow counts as far as its age suggests, as in `clock.py`."""

    steps: Table = field(default_factory=Table, compare=False)
    """Under scrambled decision keys, which a column holds exactly."""

    def start(self, visits: Visits, counted: Mdp) -> None:
        visits.pairs["returns"] = visits.evidence().visits
        visits.pairs["return_sum"] = visits.pairs["returns"] * counted.solve()

    def fold(self, events: Events, visits: Visits, arms: ArmTable, fade: float) -> None:
        steps = self.steps
        visits.pairs["returns"] *= fade
        visits.pairs["return_sum"] *= fade
        if events.decided:
            self._follow(_names(events.decided), visits.keys(events.decided), events.decided.time)
        if events.stepped:
            self._link(events.stepped, visits, arms)
        for rewarded in events.rewarded:
            place = steps.find(_names(rewarded.of))
            kept = place >= 0
            steps.add("reward", place[kept], rewarded.value[kept])
            steps.add("rewards", place[kept], np.ones(kept.sum()))
            steps.add("arrivals", place[kept], rewarded.arrived[kept])
        if events.settled:
            place = steps.find(_names(events.settled.of))
            steps["open"][place[place >= 0]] = 0
        self._sum_tails()
        self._bank(visits)
        if len(steps) > MAX_FOLLOWED:
            rank = np.lexsort((steps["time"], steps["priority"])).argsort()  # Earlier steps go first.
            steps.keep_highest(MAX_FOLLOWED, rank)

    def worth(self, visits: Visits, evidence: Evidence) -> Floats:
        steps, pairs = self.steps, visits.pairs
        waited = steps["tail_arrivals"] - steps["time"] * steps["tail_rewards"]
        delay = max(waited.sum(), 0) / max(steps["tail_rewards"].sum(), TINY)
        ripe = 1 - visits.clock.awaited(steps["time"], delay)
        if stalled := visits.stall.chance:
            then = Clock(now=visits.stall.heard_until)
            ripe_then = (1 - then.awaited(steps["time"], delay)) * (steps["time"] <= then.now)
            ripe += stalled * (ripe_then - ripe)
        place, weight = self._pairs(visits)
        # A place of -1 goes to bin 0, which is dropped.
        count = pairs["returns"] + np.bincount(place + 1, weight * ripe, len(pairs) + 1)[1:]
        total = (
            pairs["return_sum"] + np.bincount(place + 1, weight * steps["tail_reward"], len(pairs) + 1)[1:]
        )
        return (total + self.most(visits, evidence)) / (count + 1)

    def forget(self, rows: Ints) -> None:
        self.steps["pair"][np.isin(row_of(self.steps["pair"].astype(np.int64)), rows)] = -1

    def _follow(self, names: Ints, pairs: Ints, time: Floats) -> None:
        new = self.steps.find(names) < 0
        place = self.steps.admit(names[new])
        for column, values in (("pair", pairs[new]), ("time", time[new]), ("priority", names[new])):
            self.steps[column][place] = values
        self.steps["open"][place] = 1

    def _link(self, stepped: Stepped, visits: Visits, arms: ArmTable) -> None:
        """Join followed steps to their next ones, taking up again any that were dropped meanwhile."""
        stepped = stepped.where((self.steps.find(_names(stepped.of)) >= 0) & stepped.next_state.astype(bool))
        names = scrambled(stepped.next_key)
        self._follow(names, visits.next_keys(stepped, arms), np.full(len(names), visits.clock.now))
        self.steps["next"][self.steps.find(_names(stepped.of))] = names

    def _bank(self, visits: Visits) -> None:
        """Move the returns that can hardly change into the pairs' sums."""
        steps = self.steps
        done = steps["tail_open"] < _NEGLIGIBLE
        place, weight = self._pairs(visits)
        kept = done & (place >= 0)
        visits.pairs.add("returns", place[kept], weight[kept])
        visits.pairs.add("return_sum", place[kept], (weight * steps["tail_reward"])[kept])
        steps.keep(~done)

    def _sum_tails(self) -> None:
        """By pointer doubling: each pass doubles how far the sums reach, and how far priorities pass on."""
        steps = self.steps
        sums = np.array([steps[name] for name in _SUMMED])
        onward, discount = steps.find(steps["next"].astype(np.int64)), self.discount
        while discount > _NEGLIGIBLE and len(linked := np.flatnonzero(onward >= 0)):
            later = onward[linked]
            sums[:, linked] += discount * sums[:, later]
            np.maximum.at(steps["priority"], later, steps["priority"][linked])
            onward[linked], discount = onward[later], discount**2
        for name, column in zip(_SUMMED, sums, strict=True):
            steps[f"tail_{name}"] = column

    def _pairs(self, visits: Visits) -> tuple[Ints, Floats]:
        """Each followed step's pair, or -1, and how little it has faded."""
        return visits.pairs.find(self.steps["pair"].astype(np.int64)), visits.clock.faded(self.steps["time"])


def _names(decisions: Decisions) -> Ints:
    assert decisions.key is not None
    return scrambled(decisions.key)
