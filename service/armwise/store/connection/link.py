"""The way to Redis. Whatever goes wrong there comes out as `Unavailable`."""

import asyncio
import logging
import time
from collections.abc import Sequence
from typing import Any

import orjson
from redis import exceptions

from armwise.config import Config
from armwise.errors import Unavailable
from armwise.metrics import Metrics
from armwise.store.connection.durability import ReplicaCounts, Unreplicated
from armwise.store.connection.lane import FAILURES, Argument, Call
from armwise.store.connection.lane import Purpose as Purpose
from armwise.store.connection.shard import Shard
from armwise.store.connection.topology import TOPOLOGIES, Cluster, Topology
from armwise.store.connection.urls import Endpoint, parse_url
from armwise.store.scripts import script

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_WARNINGS = 10
_MOVING = (exceptions.AskError, exceptions.TryAgainError)
"""A Cluster's ways to say that a slot has moved or is moving. The call has not run."""
_PAUSES = (0.005, 0.01, 0.02, 0.02)


class Link:
    def __init__(self, topology: Topology, metrics: Metrics) -> None:
        self._topology, self._metrics = topology, metrics
        self._warned: dict[str, float] = {}

    @classmethod
    def to(cls, config: Config, metrics: Metrics) -> "Link":
        url = parse_url(config.redis_url or "")
        return cls(TOPOLOGIES[url.kind](url, ReplicaCounts(config.redis_replicas)), metrics)

    async def command(
        self, name: str, key: str, *args: Argument, purpose: Purpose = Purpose.BACKGROUND
    ) -> Any:
        """Send a command that takes one key."""
        return await self._send(key, Call((name, key, *args)), purpose)

    async def run(
        self,
        name: str,
        keys: Sequence[str],
        named: dict[str, Any],
        *args: Argument,
        purpose: Purpose = Purpose.BACKGROUND,
    ) -> Any:
        """Run a script of lua/, whose keys must all be one experiment's."""
        call = Call((len(keys), *keys, orjson.dumps(named), *args), script(name))
        return await self._send(keys[0], call, purpose)

    async def shards(self) -> list[Shard]:
        """The primaries. Asking also has them looked up again, so that a failover is noticed unprompted."""
        looking = self._topology.look_again()
        if not self._topology.shards and (error := await asyncio.shield(looking)):
            raise self._failure(error) from error
        return self.known_shards()

    def shard_of(self, key: str) -> Shard | None:
        return self._topology.shard_of(key)

    def known_shards(self) -> list[Shard]:
        return list(self._topology.shards.values())

    def delays(self, key: str) -> tuple[float, float]:
        """`Lane.delays` for the decisions of the experiment with this key."""
        shard = self._topology.shard_of(key)
        return shard.lanes[Purpose.DECISIONS].delays() if shard else (0, 0)

    async def ask(self, shard: Shard, *commands: tuple[str, ...], purpose: Purpose) -> list[Any]:
        """Send commands about the server itself. One that it refuses gives None."""
        try:
            replies = await shard.lanes[purpose].submit(list(map(Call, commands)))
        except FAILURES as error:
            raise self._failure(error) from error
        return [None if isinstance(reply, Exception) else reply for reply in replies]

    async def close(self) -> None:
        await self._topology.close()

    def report(self, kind: str, message: str) -> None:
        """Count a failure of the store, and log it unless one of its kind just was."""
        self._metrics.store_errors.labels(kind).inc()
        if time.monotonic() >= self._warned.get(kind, 0):
            self._warned[kind] = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
            log.warning(message)

    async def _send(self, key: str, call: Call, purpose: Purpose, tries: int = 0) -> Any:
        try:
            shard = self._topology.shard_of(key) or await self._topology.find(key)
            (reply,) = await shard.lanes[purpose].submit([call])
        except FAILURES as error:
            raise self._failure(error) from error
        if not isinstance(reply, Exception):
            return reply
        if not isinstance(reply, _MOVING) or tries == len(_PAUSES):
            raise self._failure(reply) from reply
        if isinstance(reply, exceptions.MovedError):
            self._topology = cluster = Cluster.around(self._topology)
            cluster.move(reply.slot_id, Endpoint(reply.host or shard.endpoint.host, reply.port))
        else:  # Scripts name keys that may not exist yet, which neither node allows until the move is over.
            await asyncio.sleep(_PAUSES[tries])
        return await self._send(key, call, purpose, tries + 1)

    def _failure(self, error: Exception) -> Unavailable:
        self._topology.look_again()
        kind, detail = _diagnose(error)
        # Redis quotes the arguments of a command that it does not know, and that may be a login.
        cause = "" if kind == "unreplicated" else str(error).partition(", with args")[0]
        self.report(kind, f"{detail}. {cause}")
        return Unavailable(f"{detail}; it is safe to try again")


def _diagnose(error: Exception) -> tuple[str, str]:
    """Its kind for the metrics, and what a caller is told."""
    if isinstance(error, Unreplicated):
        return "unreplicated", str(error)
    if isinstance(error, TimeoutError | exceptions.TimeoutError):
        return "timeout", "Redis did not answer in time"
    if isinstance(error, _MOVING):
        return "moving", "Redis is moving the experiment to another node"
    if isinstance(error, exceptions.ClusterDownError) or not isinstance(error, exceptions.ResponseError):
        return "unreachable", "Redis cannot be reached"
    if "maxmemory" in str(error):
        return "full", "Redis is full"
    if "read only" in str(error):
        return "read_only", "Redis is read-only"
    return "refused", "Redis refused a command"
