"""The way to Redis. Whatever goes wrong there comes out as `Unavailable`."""

import logging
import time
from collections.abc import Sequence
from enum import Enum
from typing import Any

import orjson
from redis import exceptions
from redis.asyncio import ConnectionPool

from armwise.config import Config
from armwise.errors import CannotStart, Unavailable
from armwise.metrics import Metrics
from armwise.store.lane import Argument, Call, Lane
from armwise.store.scripts import script

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_WARNINGS = 10


class Purpose(Enum):
    """Each has its own connection, so that none waits behind another. The value is its patience."""

    DECISIONS = 0.16
    REWARDS = 0.6
    BACKGROUND = 2.0


class Link:
    def __init__(self, pool: ConnectionPool, metrics: Metrics) -> None:
        self._lanes = {purpose: Lane(pool.make_connection, purpose.value) for purpose in Purpose}
        self._metrics = metrics
        self._warned: dict[str, float] = {}

    @classmethod
    def to(cls, config: Config, metrics: Metrics) -> "Link":
        try:
            return cls(
                ConnectionPool.from_url(config.redis_url or "", protocol=2, socket_timeout=None), metrics
            )
        except ValueError as error:
            raise CannotStart(f"--redis-url: {error}") from None

    async def command(
        self, name: str, key: str, *args: Argument, purpose: Purpose = Purpose.BACKGROUND
    ) -> Any:
        """Send a command that takes one key."""
        return await self._send(Call((name, key, *args)), purpose)

    async def run(
        self,
        name: str,
        keys: Sequence[str],
        named: dict[str, Any],
        *args: Argument,
        purpose: Purpose = Purpose.BACKGROUND,
    ) -> Any:
        """Run a script of lua/, whose keys must all be one experiment's."""
        return await self._send(Call((len(keys), *keys, orjson.dumps(named), *args), script(name)), purpose)

    async def info(self, section: str) -> dict[str, str]:
        """A section of INFO, or nothing where the server does not tell."""
        try:
            (reply,) = await self._lanes[Purpose.BACKGROUND].submit([Call(("INFO", section))])
        except (exceptions.RedisError, OSError) as error:
            raise self._failure(error) from error
        lines = reply.decode().splitlines() if isinstance(reply, bytes) else []
        return dict(line.split(":", 1) for line in lines if ":" in line)

    async def close(self) -> None:
        for lane in self._lanes.values():
            await lane.close()

    def report(self, kind: str, message: str) -> None:
        """Count a failure of the store, and log it unless one of its kind just was."""
        self._metrics.store_errors.labels(kind).inc()
        if time.monotonic() >= self._warned.get(kind, 0):
            self._warned[kind] = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
            log.warning(message)

    async def _send(self, call: Call, purpose: Purpose) -> Any:
        try:
            (reply,) = await self._lanes[purpose].submit([call])
        except (exceptions.RedisError, OSError) as error:
            raise self._failure(error) from error
        if isinstance(reply, Exception):
            raise self._failure(reply) from reply
        return reply

    def _failure(self, error: Exception) -> Unavailable:
        if isinstance(error, TimeoutError):
            kind, detail = "timeout", "Redis did not answer in time"
        elif not isinstance(error, exceptions.ResponseError):
            kind, detail = "unreachable", "Redis cannot be reached"
        elif "maxmemory" in str(error):
            kind, detail = "full", "Redis is full"
        elif "read only" in str(error):
            kind, detail = "read_only", "Redis is read-only"
        else:
            kind, detail = "refused", "Redis refused a command"
        self.report(kind, f"{detail}. {error}")
        return Unavailable(f"{detail}; it is safe to try again")
