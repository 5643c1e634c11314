"""One primary, which holds all the experiments or, in a Cluster, some of them."""

from typing import NamedTuple

from armwise.store.connection.durability import DurableLane, ReplicaCounts
from armwise.store.connection.lane import Connect, Lane, Purpose
from armwise.store.connection.urls import Endpoint

_TIGHT = 0.8


class Memory(NamedTuple):
    used: int
    limit: int
    """0 if there is none."""

    @property
    def share(self) -> float:
        return self.used / self.limit if self.limit else 0.0


class Shard:
    def __init__(self, endpoint: Endpoint, connect: Connect, counts: ReplicaCounts) -> None:
        self.endpoint = endpoint
        self.lanes = {
            Purpose.DECISIONS: Lane(connect, Purpose.DECISIONS.value),
            Purpose.REWARDS: DurableLane(connect, counts),
            Purpose.BACKGROUND: Lane(connect, Purpose.BACKGROUND.value),
        }
        self.memory: Memory | None = None
        """As last seen, if the server tells."""

    @property
    def is_tight(self) -> bool:
        """Near its memory limit, when settled decisions are dropped at once rather than kept for export."""
        return self.memory is not None and self.memory.share > _TIGHT

    async def close(self) -> None:
        for lane in self.lanes.values():
            await lane.close()
