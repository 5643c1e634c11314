"""The comparison as it stands under the present settings, in the shapes that results report."""

from functools import cached_property
from math import isfinite
from typing import TypeVar

from armwise_policies.analysis.contrasts import Contrasts
from armwise_policies.analysis.results import Bounds, Lift
from armwise_policies.analysis.sequences import Bounded, differences, lifts, means
from armwise_policies.rules import Rules

Shape = TypeVar("Shape", bound=Bounds)


class Reading:
    """One outcome of the first `arms` arms of some contrasts."""

    def __init__(self, contrasts: Contrasts, name: str, arms: int, rules: Rules) -> None:
        self.means = means(contrasts, name, arms, rules)
        self.tail = contrasts.outcomes[name].tail
        self._unit = self.tail.unit or 1.0
        self._place = {arm: at for at, arm in enumerate(contrasts.ids[:arms])}
        self._control = contrasts.control

    @cached_property
    def _lifts(self) -> Bounded:
        return lifts(self.means)

    @cached_property
    def differences(self) -> Bounded:
        return differences(self.means)

    def mean(self, arm: str) -> Bounds | None:
        return self._entry(Bounds, self.means, arm, arm, self._unit)

    def lift(self, arm: str) -> Lift | None:
        return None if arm == self._control else self._entry(Lift, self._lifts, arm, self._control, 1.0)

    def difference(self, arm: str) -> Bounds | None:
        if arm == self._control:
            return None
        return self._entry(Bounds, self.differences, arm, self._control, self._unit)

    def _entry(
        self, shape: type[Shape], table: Bounded, arm: str, other: str | None, unit: float
    ) -> Shape | None:
        if arm not in self._place or other not in self._place:
            return None
        estimate, below, above = (part.item(self._place[arm], self._place[other]) * unit for part in table)
        low, high = (bound if isfinite(bound) else None for bound in (estimate - below, estimate + above))
        return shape(estimate=estimate, interval=(low, high)) if isfinite(estimate) else None
