"""The snapshot of a policy that gives each arm one score and serves the highest."""

from collections.abc import Callable

from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats
from armwise_policies.snapshot import Ask, PerArm, Snapshot


class Ranked(Snapshot):
    def __init__(self, score: Callable[[list[Arm]], Floats], explore: float = 0.0) -> None:
        super().__init__()
        self._scores, self._explore = PerArm(score), explore

    def scores(self, ask: Ask) -> Floats:
        return self._scores(ask)[:, :, None]

    def explore(self, eligible: int) -> float:
        return self._explore
