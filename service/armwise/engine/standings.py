"""How each experiment stands, as far as this worker has seen, for monitoring."""

from typing import NamedTuple

from armwise.engine.desk import Desk, Desks
from armwise_policies.analysis.arm_results import Leader, leaders
from armwise_policies.experiment import Experiment

_LEADERS = 3


class Standing(NamedTuple):
    name: str
    lag: float
    decisions: int
    rewards: int
    pending: int
    leaders: list[Leader]


async def standings(desks: Desks) -> list[Standing]:
    """Asks the store for nothing, so it works while the store is away."""
    return [each for desk in list(desks.values()) if (each := await _standing(desk))]


async def _standing(desk: Desk) -> Standing | None:
    mirror = desk.learner.mirror
    if mirror.view is None or mirror.poll is None:
        return None
    summary = await mirror.glance(_summary)
    return Standing(desk.name, mirror.poll.lag, *summary)


def _summary(experiment: Experiment) -> tuple[int, int, int, list[Leader]]:
    totals, leading = experiment.totals, leaders(experiment.knowledge, experiment.settings, _LEADERS)
    return totals.decisions, totals.rewards, totals.pending, leading
