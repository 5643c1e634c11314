"""The live arms of an experiment. Each has a row, by which every model indexes its arrays."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, fields

import numpy as np

from armwise_policies.arms import Arm, described
from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.codec import stored
from armwise_policies.events import Decisions
from armwise_policies.fields import MAX_LIVE_ARMS, Features

_MOST_CHANGING = 64


@stored("arms")
@dataclass
class ArmTable:
    ids: list[str] = field(default_factory=list)
    first_served: Floats = field(default_factory=lambda: np.zeros(0))
    last_served: Floats = field(default_factory=lambda: np.zeros(0))
    descriptions: dict[str, str] = field(default_factory=dict)
    """By id, as JSON: the prior and features that an arm last came with."""
    changing: dict[str, float] = field(default_factory=dict)
    """The features that have changed for some arm, each with the last decision's time when that was seen."""
    rows: dict[str, int] = field(init=False)

    def __post_init__(self) -> None:
        self.rows = {arm_id: row for row, arm_id in enumerate(self.ids)}

    def __len__(self) -> int:
        return len(self.ids)

    def copy(self) -> "ArmTable":
        """A table that later folds leave alone, for a snapshot to keep."""
        return ArmTable(*(getattr(self, each.name).copy() for each in fields(self) if each.init))

    def find(self, arms: Iterable[Arm]) -> Ints:
        """Each arm's row, or -1 for one that has never been served or is retired."""
        return np.array([self.rows.get(arm.id, -1) for arm in arms], np.int64)

    def describe(self, arm: Arm) -> Arm:
        """The arm as given, or as it was last described if it comes as a bare id."""
        known = self.descriptions.get(arm.id) if arm.bare else None
        return described(known) if known else arm

    def locate(self, decisions: Decisions) -> Ints:
        """Each decision's row, or -1 if its arm has been retired since, even if it came back."""
        used, place = _used_arms(decisions)
        rows = self.find(used)[place]
        if len(self) >= MAX_LIVE_ARMS:
            rows[decisions.time < self.first_served[rows]] = -1
        return rows

    def admit(self, decided: Decisions, listed: Sequence[Arm]) -> Ints:
        """Give the arms just served a row each. Returns the rows taken from idle arms to make room."""
        used, _ = _used_arms(decided)
        new = list(dict.fromkeys(arm.id for arm in used if arm.id not in self.rows))
        freed: Ints = np.zeros(0, np.int64)
        if new:
            fresh = np.arange(len(self), min(len(self) + len(new), MAX_LIVE_ARMS))
            if len(fresh) < len(new):
                freed = self._idlest(len(new) - len(fresh), {arm.id for arm in (*listed, *used)})
            self._seat(new, np.concatenate([fresh, freed]), decided.time[0])
        self.last_served[[self.rows[arm.id] for arm in used if arm.id in self.rows]] = decided.time[-1]
        told = {arm.id: arm for arm in used if not arm.bare}
        for arm in listed if told else ():
            if arm.id in told:  # The settings alone describe a listed arm, whatever its decisions carry.
                self._note_changes(arm.features or {}, told[arm.id].features or {})
                told[arm.id] = arm
        self.redescribe(told.values())
        return freed

    def redescribe(self, arms: Iterable[Arm]) -> None:
        for arm in arms:
            if arm.bare:
                self.descriptions.pop(arm.id, None)
            elif arm.id in self.rows:
                if (before := self.descriptions.get(arm.id, arm.description)) != arm.description:
                    self._note_changes(described(before).features or {}, arm.features or {})
                self.descriptions[arm.id] = arm.description

    def _note_changes(self, before: Features, after: Features) -> None:
        for name in before | after:
            if before.get(name) != after.get(name) and len(self.changing) < _MOST_CHANGING:
                self.changing.setdefault(name, float(self.last_served.max()))

    def _idlest(self, count: int, busy: Collection[str]) -> Ints:
        order = np.argsort(self.last_served, kind="stable")[: count + len(busy)].tolist()
        return np.array([row for row in order if self.ids[row] not in busy][:count], np.int64)

    def _seat(self, new: Sequence[str], rows: Ints, time: float) -> None:
        for arm_id, row in zip(new, rows.tolist(), strict=False):
            if row < len(self):
                del self.rows[self.ids[row]]
                self.descriptions.pop(self.ids[row], None)
            self.ids[row : row + 1] = [arm_id]
            self.rows[arm_id] = row
        self.first_served = grown(self.first_served, len(self))
        self.last_served = grown(self.last_served, len(self))
        self.first_served[rows] = time


def _used_arms(decisions: Decisions) -> tuple[list[Arm], Ints]:
    """The arms that occur, and each decision's place among them."""
    used = np.bincount(decisions.arm).nonzero()[0]
    return [decisions.arms[code] for code in used.tolist()], used.searchsorted(decisions.arm)
