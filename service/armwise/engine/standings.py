"""How each experiment stands, as far as this worker has seen, for monitoring."""

from heapq import nlargest
from typing import NamedTuple

from armwise.engine.desk import Desk, Desks
from armwise_policies.analysis.results import ArmResult
from armwise_policies.experiment import Experiment

_LEADERS = 3


class Standing(NamedTuple):
    name: str
    lag: float
    decisions: int
    rewards: int
    pending: int
    leaders: list[ArmResult]


async def standings(desks: Desks) -> list[Standing]:
    """Asks the store for nothing, so it works while the store is away."""
    return [each for desk in list(desks.values()) if (each := await _standing(desk))]


async def _standing(desk: Desk) -> Standing | None:
    mirror = desk.learner.mirror
    if mirror.view is None or mirror.poll is None:
        return None
    summary = await mirror.glance(_summary)
    return Standing(desk.name, mirror.poll.lag, *summary)


def _summary(experiment: Experiment) -> tuple[int, int, int, list[ArmResult]]:
    results = experiment.results()
    leaders = nlargest(_LEADERS, results.arms, key=lambda arm: arm.probability_best)
    return results.decisions, results.rewards, results.pending, leaders
