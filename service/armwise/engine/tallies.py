"""What the service keeps for each experiment beyond what a simulation needs."""

from armwise_policies.analysis.timeline import Timeline
from armwise_policies.knowledge import Model

SERVED_TALLIES: tuple[type[Model], ...] = (Timeline,)
