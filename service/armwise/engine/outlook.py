"""How much memory the store takes, and will take if traffic stays as it is."""

from collections import defaultdict
from typing import NamedTuple

from armwise.engine.desk import Desks
from armwise.engine.worker import Worker
from armwise.store.connection.shard import Shard


class Outlook(NamedTuple):
    used: int
    limit: int
    """0 if there is none."""
    projected: float


def fullest(worker: Worker, desks: Desks) -> Outlook | None:
    """Of the primary that will be nearest to its limit. Asks the store for nothing."""
    growth: dict[Shard | None, float] = defaultdict(float)
    for desk in desks.values():
        growth[desk.shelf.shard] += desk.learner.mirror.growth
    outlooks = [
        Outlook(*shard.memory, shard.memory.used + growth[shard])
        for shard in worker.link.known_shards()
        if shard.memory
    ]
    return max(
        outlooks, key=lambda each: (each.limit and each.projected / each.limit, each.used), default=None
    )
