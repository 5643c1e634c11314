"""What an experiment learns from, in columns: decided, rewarded, and settled once the window has closed.

Within one `Events`, and from one to the next, a decision is decided before it is rewarded and rewarded
before it is settled. Decided and settled rows come in order of time. Times are in seconds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from armwise_policies.arms import Arm
from armwise_policies.arrays import Bools, Floats, Ints, Objects

_DEFAULT: Any = None
"""Marks a column that may be left out, and is then filled in."""


class Columns:
    """Arrays of one length."""

    def where(self, keep: Bools | Ints) -> Self:
        """These rows only."""

        def pick(column: Any) -> Any:
            if isinstance(column, dict):
                return {name: pick(inner) for name, inner in column.items()}
            if isinstance(column, Columns):
                return column.where(keep)
            return column[keep] if isinstance(column, np.ndarray) else column

        return type(self)(**{name: pick(column) for name, column in vars(self).items()})


@dataclass(kw_only=True)
class Decisions(Columns):
    """One row for each arm shown: a slate of three is three rows in a run, with slots 0, 1 and 2."""

    arms: Sequence[Arm]
    """What `arm` points into. An id may stand in it more than once."""
    arm: Ints
    time: Floats
    count: Ints = _DEFAULT
    """For how many identical decisions the row stands: 1 in the service, often more in a simulation."""
    slot: Ints = _DEFAULT
    probability: Floats = _DEFAULT
    """With which the policy put this arm in this slot. Not known for rewarded or stepped rows."""
    holdout: Bools = _DEFAULT
    row: Ints = _DEFAULT
    """The arm's row in the experiment's `ArmTable`, or -1 if it is retired. `Experiment.fold` sets it."""
    key: Ints | None = None
    """Tells one decision from all others, the same in each of its events."""
    user: Objects | None = None
    """Text or bytes that tell one user from another, or None, in each row."""
    context: Objects | None = None
    """Features or None, in decided and rewarded rows. Unless a model `uses_context`, only its truth holds."""
    state: Objects | None = None
    """The state of a journey, or None, in each row."""

    def __post_init__(self) -> None:
        size = len(self.arm)
        if self.count is None:
            self.count = np.ones(size, np.int64)
        if self.slot is None:
            self.slot = np.zeros(size, np.int64)
        if self.probability is None:
            self.probability = np.ones(size)
        if self.holdout is None:
            self.holdout = np.zeros(size, np.bool_)


@dataclass(kw_only=True)
class Rewarded(Columns):
    """Accepted rewards for one outcome. A binary reward of 0 changes nothing, so it is not among them."""

    of: Decisions
    value: Floats
    """What the reward adds to its decision's total. `Experiment.fold` applies the cap."""
    arrived: Floats
    before: Floats = _DEFAULT
    """The decision's total until now: not 0 only where numeric rewards add up."""
    cap: Floats | None = None
    """The cap under which each decision was made, or infinity. Left out, it is today's."""
    metric: str = ""
    """The name of a further outcome, or empty for the reward itself."""

    def __post_init__(self) -> None:
        if self.before is None:
            self.before = np.zeros(len(self.value))


@dataclass(kw_only=True)
class Stepped(Columns):
    """Where journeys went next. A decision steps at most once, and only while its window is open."""

    of: Decisions
    next_state: Objects
    """None where the journey ended with `final`."""
    next_arm: Objects
    """The id of the arm served there, or None."""
    next_key: Ints


@dataclass(kw_only=True)
class Settled(Columns):
    """Decisions whose window has closed, with all that they earned."""

    of: Decisions
    reward: Floats
    """The total of each of the row's `count` decisions. `Experiment.fold` applies the cap."""
    metrics: dict[str, Floats] = field(default_factory=dict)
    """The same for further outcomes. One that is missing was 0 throughout."""
    chances: Floats | None = None
    """(rows, len(rules.compared)): each arm's chance of the first slot, rounded as in `chances.py`.

    0 where an arm was not eligible. Fixed before the draw, so fit for weights; `of.probability` is exact.
    """
    holdout_share: Floats | None = None
    """The chance that the decision had of being held out."""
    next_key: Ints | None = None
    """In a journey: the key of the next step, `FINAL`, or `ABANDONED` if the window closed without one."""


FINAL = -1
ABANDONED = -2


@dataclass(kw_only=True)
class Events:
    """All that happened up to `now` since the last fold."""

    now: float
    decided: Decisions | None = None
    rewarded: Sequence[Rewarded] = ()
    stepped: Stepped | None = None
    settled: Settled | None = None

    def decisions(self) -> list[Decisions]:
        """The decisions that each part is about."""
        later = [part.of for part in (*self.rewarded, self.stepped, self.settled) if part]
        return [self.decided, *later] if self.decided else later

    def where(self, test: Callable[[Decisions], Bools]) -> "Events":
        """The events of the decisions that pass. Parts left without rows are dropped."""

        def keep(part: Any) -> Any:
            if part is None:
                return None
            passed = test(getattr(part, "of", part))
            count = np.count_nonzero(passed)
            return None if not count else part if count == len(passed) else part.where(passed)

        return replace(
            self,
            decided=keep(self.decided),
            rewarded=[part for part in map(keep, self.rewarded) if part],
            stepped=keep(self.stepped),
            settled=keep(self.settled),
        )
