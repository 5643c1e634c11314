"""All that an experiment has learned, and the contract of the models that hold it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from math import inf, isclose
from typing import ClassVar, TypeVar, cast

from armwise_policies.arm_table import ArmTable
from armwise_policies.arrays import Ints
from armwise_policies.codec import stored, stored_name
from armwise_policies.events import Events
from armwise_policies.rules import Rules


class Model(ABC):
    """Keeps one kind of evidence in bounded space: a `@stored` dataclass whose fields all have defaults.

    A model sees only live arms, and only decisions made since it was first needed. No accepted input may
    make `fold` raise or leave a NaN behind: the log cannot move past an event that does not fold.
    """

    tally: ClassVar[bool] = False
    """A tally is for reports, and also sees holdout decisions and further outcomes."""
    uses_context: ClassVar[bool] = False

    @abstractmethod
    def fold(self, events: Events, arms: ArmTable, rules: Rules) -> None:
        """Take in the events. The table may have grown since the last call."""

    @abstractmethod
    def forget(self, rows: Ints) -> None:
        """Clear these rows, which now belong to new arms."""


SomeModel = TypeVar("SomeModel", bound=Model)


@stored("knowledge")
@dataclass
class Knowledge:
    now: float = 0.0
    arms: ArmTable = field(default_factory=ArmTable)
    models: dict[str, Model] = field(default_factory=dict)
    since: dict[str, float] = field(default_factory=dict)
    """For a model that joined late: the time up to which decisions had been folded without it."""
    cap: float = inf
    """The reward's cap under which the models have learned."""

    def has(self, kind: type[Model]) -> bool:
        return stored_name(kind) in self.models

    def model(self, kind: type[SomeModel]) -> SomeModel:
        """The model of this kind, which starts empty the first time that it is asked for."""
        name = stored_name(kind)
        if name not in self.models:
            self.models[name] = kind()
            if len(self.arms):
                self.since[name] = float(self.arms.last_served.max())
        return cast(SomeModel, self.models[name])

    def recap(self, cap: float, largest: float) -> None:
        """If this cap changes what the largest reward so far counts for, all but the tallies start afresh."""
        if cap != self.cap and (largest > cap or isclose(largest, self.cap)):
            self.models = {name: model for name, model in self.models.items() if model.tally}
        self.cap = cap
