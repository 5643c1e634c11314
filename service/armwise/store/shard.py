"""One primary, which holds all the experiments or, in a Cluster, some of them."""

from armwise.store.durability import DurableLane, ReplicaCounts
from armwise.store.lane import Connect, Lane, Purpose
from armwise.store.urls import Endpoint


class Shard:
    def __init__(self, endpoint: Endpoint, connect: Connect, counts: ReplicaCounts) -> None:
        self.endpoint = endpoint
        self.lanes = {
            Purpose.DECISIONS: Lane(connect, Purpose.DECISIONS.value),
            Purpose.REWARDS: DurableLane(connect, counts),
            Purpose.BACKGROUND: Lane(connect, Purpose.BACKGROUND.value),
        }
        self.is_tight = False
        """Near its memory limit, when settled decisions are dropped at once rather than kept for export."""

    async def close(self) -> None:
        for lane in self.lanes.values():
            await lane.close()
