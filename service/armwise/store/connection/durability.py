"""A reward is confirmed only once neither a crash of Redis nor a failover can undo it.

A crash: with `appendfsync everysec`, Redis answers before it has written to its file whenever a sync is under
way. The reply is held until none is.

A failover: WAIT must count every replica that could be promoted. A primary that is cut off sees none, so the
count is the most that the primary has ever had, and is kept in the store:

    armwise:replicas        hash    "primary" -> the count
    armwise:replicas:{N}    hash    in a Cluster, one on each shard: the id of each of its nodes -> the count
"""

import asyncio
import re
import time
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from redis import exceptions
from redis.crc import key_slot

from armwise.store.connection.lane import Call, Connect, Lane, Purpose
from armwise.store.scripts import script

_COUNTS = "armwise:replicas"
_SECONDS_BETWEEN_SURVEYS = 5
_WAIT_MILLISECONDS = 400
_REPLICATION, _PERSISTENCE = Call(("INFO", "replication")), Call(("INFO", "persistence"))
_ONLINE = re.compile(rb",port=[1-9]\d*,state=online")
"""`redis-cli --rdb` poses as a replica too, but has no port."""
_SYNCING = re.compile(rb"aof_pending_bio_fsync:[1-9]")
_NOTHING_MARKED = (b"", b"stale")


class Unreplicated(exceptions.RedisError):
    def __init__(self, reached: int, required: int) -> None:
        super().__init__(
            f"A reward must reach {required} of Redis's replicas, and only {reached} can be reached. "
            "Bring back the rest, or set ARMWISE_REDIS_REPLICAS to the number that there are"
        )


@dataclass
class ReplicaCounts:
    """What a worker knows of them. It outlasts a failover, and a store that comes back empty."""

    fixed: int | None = None
    """ARMWISE_REDIS_REPLICAS."""
    by_node: dict[str, int] = field(default_factory=dict)
    listed: int = 0
    """The replicas that the Sentinels know, whether up or down."""


class DurableLane(Lane):
    """The rewards' lane to one primary. With no calls at all, it just keeps its count up to date."""

    def __init__(self, connect: Connect, counts: ReplicaCounts) -> None:
        super().__init__(connect, Purpose.REWARDS.value)
        self._counts = counts
        self._required = 0
        self._probes: list[Call] | None = None
        self._next_survey = 0.0

    async def _converse(self, calls: list[Call]) -> list[Any]:
        if time.monotonic() >= self._next_survey:
            await self._survey()
        mark, probes = script("mark"), self._probes or []
        if calls and not (probes and any(call.script is mark for call in calls)):
            return await self._exchange(calls)
        replies = await self._exchange(calls, probes)
        replies, info = replies[: len(calls)], b"".join(map(_text, replies[len(calls) :]))
        online = len(_ONLINE.findall(info))
        if online > self._required and self._counts.fixed is None:
            await self._survey(online)
        marked = [
            call.script is mark and type(reply) is bytes and reply not in _NOTHING_MARKED
            for call, reply in zip(calls, replies, strict=True)
        ]
        if any(marked) and (shortfall := await self._secure(info, online)):
            return [shortfall if held else reply for held, reply in zip(marked, replies, strict=True)]
        return replies

    async def _secure(self, info: bytes, online: int) -> Unreplicated | None:
        if self._required:
            if online < self._required and b"role:" in info:
                return Unreplicated(online, self._required)
            if (reached := await self._ask("WAIT", self._required, _WAIT_MILLISECONDS)) < self._required:
                return Unreplicated(reached, self._required)
        while _SYNCING.search(info):
            await asyncio.sleep(0.001)
            info = await self._ask(*_PERSISTENCE.words)
        return None

    async def _survey(self, online: int = 0) -> None:
        """Settle how many replicas are required, and store that ahead of the rewards that rely on it."""
        counts = self._counts
        if self._probes is None:
            self._probes = await self._choose_probes()
        key, nodes = await self._family()
        stored = [int(each or 0) for each in await self._ask("HMGET", key, *nodes)]
        # Replicas that are down count only at first: lists keep the dead ones long after their replacement.
        known = max(*stored, *[counts.by_node.get(node, 0) for node in nodes])
        seen = max(online, known or max(counts.listed, len(nodes) - 1))
        self._required = seen if counts.fixed is None else counts.fixed
        counts.by_node |= dict.fromkeys(nodes, self._required)
        if set(stored) != {self._required}:  # A store that refuses this refuses the rewards too.
            pairs = [word for node in nodes for word in (node, self._required)]
            (reply,) = await self._exchange([Call(("HSET", key, *pairs))])
            if isinstance(reply, Exception):
                return
        self._next_survey = time.monotonic() + _SECONDS_BETWEEN_SURVEYS

    async def _choose_probes(self) -> list[Call]:
        """What must be asked with each group of rewards. The embedded store needs nothing."""
        (setting,) = await self._exchange([Call(("CONFIG", "GET", "appendfsync"))])
        probes = [] if self._counts.fixed == 0 else [_REPLICATION]
        return probes if setting == [b"appendfsync", b"always"] else [*probes, _PERSISTENCE]

    async def _family(self) -> tuple[str, list[str]]:
        """A key on this primary for its count, and the nodes that may take its place, itself included."""
        (info,) = await self._exchange([Call(("INFO", "cluster"))])
        if b"cluster_enabled:1" not in _text(info):
            return _COUNTS, ["primary"]
        rows = [line.split() for line in (await self._ask("CLUSTER", "NODES")).decode().splitlines()]
        (own,) = [row for row in rows if "myself" in row[2]]
        return _key_within(own[8:]), [own[0], *[row[0] for row in rows if row[3] == own[0]]]

    async def _ask(self, *words: Any) -> Any:
        (reply,) = await self._exchange([Call(words)])
        if isinstance(reply, Exception):
            raise reply
        return reply


def _key_within(slots: list[str]) -> str:
    """The first key of the series that falls in these slots, given as CLUSTER NODES lists them."""
    spans = [[int(end) for end in each.split("-")] for each in slots if not each.startswith("[")]
    if not spans:
        raise exceptions.ConnectionError("This node is no longer a primary.")
    keys = (f"{_COUNTS}:{{{number}}}" for number in count())
    return next(key for key in keys if any(span[0] <= key_slot(key.encode()) <= span[-1] for span in spans))


def _text(reply: Any) -> bytes:
    """Nothing where the server refuses INFO."""
    return reply if isinstance(reply, bytes) else b""
