"""Which primary holds a key: the only one, the one that Sentinels name, or one of a Cluster's."""

import asyncio
import time
from abc import ABC, abstractmethod
from functools import partial
from typing import Any

from redis import exceptions
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from armwise.store.connection.durability import ReplicaCounts
from armwise.store.connection.lane import FAILURES, Call, Lane
from armwise.store.connection.shard import Shard
from armwise.store.connection.urls import Endpoint, RedisUrl

_SECONDS_TO_ANSWER = 0.6
_SECONDS_BETWEEN_LOOKS = 0.1


class Mismatch(exceptions.RedisError):
    """The servers are not what the URL says."""


class Topology(ABC):
    """Knows the primaries, and looks again in the background when asked to."""

    def __init__(self, url: RedisUrl, counts: ReplicaCounts) -> None:
        self.url, self.counts = url, counts
        self.shards: dict[Endpoint, Shard] = {}
        self._informants: dict[Endpoint, Lane] = {}
        self._looking: asyncio.Task[Exception | None] | None = None
        self._next_look = 0.0

    @abstractmethod
    def shard_of(self, key: str) -> Shard | None:
        """None if it is not known yet."""

    @abstractmethod
    async def _look(self) -> None:
        """Ask where the primaries are."""

    def look_again(self) -> asyncio.Task[Exception | None]:
        """Start a look unless one is under way. The task gives what went wrong, if anything."""
        if self._looking is None or (self._looking.done() and time.monotonic() >= self._next_look):
            self._looking = asyncio.create_task(self._try_to_look())
        return self._looking

    async def find(self, key: str) -> Shard:
        error = await asyncio.shield(self.look_again())
        if shard := self.shard_of(key):
            return shard
        raise (error or exceptions.ConnectionError("No node serves this slot.")).with_traceback(None)

    async def close(self) -> None:
        if self._looking:
            self._looking.cancel()
            await asyncio.wait([self._looking])
        await self._keep_only(set())
        for lane in self._informants.values():
            await lane.close()

    async def _try_to_look(self) -> Exception | None:
        try:
            await self._look()
        except FAILURES as error:
            return error
        finally:
            self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
        return None

    def _shard_at(self, endpoint: Endpoint) -> Shard:
        if endpoint not in self.shards:
            self.shards[endpoint] = Shard(endpoint, partial(self.url.connect, endpoint), self.counts)
        return self.shards[endpoint]

    async def _keep_only(self, primaries: set[Shard | None]) -> None:
        retired = [self.shards.pop(at) for at, shard in list(self.shards.items()) if shard not in primaries]
        for shard in retired:
            await shard.close()

    async def _ask(self, endpoint: Endpoint, *commands: tuple[str, ...]) -> list[Any]:
        if endpoint not in self._informants:
            connect = partial(self.url.connect, endpoint, sentinel=self.url.kind == "sentinel")
            self._informants[endpoint] = Lane(connect, _SECONDS_TO_ANSWER)
        return await self._informants[endpoint].submit(list(map(Call, commands)))


class OneServer(Topology):
    def __init__(self, url: RedisUrl, counts: ReplicaCounts) -> None:
        super().__init__(url, counts)
        self._only = self._shard_at(url.endpoints[0])

    def shard_of(self, key: str) -> Shard:
        return self._only

    async def _look(self) -> None:
        """There is nobody to ask."""


class Sentinels(Topology):
    _primary: Shard | None = None

    def shard_of(self, key: str) -> Shard | None:
        return self._primary

    async def _look(self) -> None:
        """One that is cut off names a former primary, so all are asked and the latest epoch wins."""
        answers = await asyncio.gather(*map(self._opinion, self.url.endpoints), return_exceptions=True)
        opinions = [each for each in answers if not isinstance(each, BaseException)]
        if not opinions:
            raise next(each for each in answers if isinstance(each, BaseException))
        _, self.counts.listed, endpoint = max(opinions)
        self._primary = self._shard_at(endpoint)
        await self._keep_only({self._primary})

    async def _opinion(self, sentinel: Endpoint) -> tuple[int, int, Endpoint]:
        """The epoch, the number of replicas, and the primary."""
        name = self.url.name
        flat, primary = await self._ask(
            sentinel, ("SENTINEL", "MASTER", name), ("SENTINEL", "GET-MASTER-ADDR-BY-NAME", name)
        )
        if isinstance(flat, Exception) or not isinstance(primary, list):
            raise Mismatch(f"{sentinel} is not a Sentinel that watches {name!r}: {flat}")
        about = dict(zip(flat[::2], flat[1::2], strict=True))
        endpoint = Endpoint(primary[0].decode(), int(primary[1]))
        return int(about[b"config-epoch"]), int(about[b"num-slaves"]), endpoint


class Cluster(Topology):
    def __init__(self, url: RedisUrl, counts: ReplicaCounts) -> None:
        super().__init__(url, counts)
        self._slots: list[Shard | None] = [None] * REDIS_CLUSTER_HASH_SLOTS
        self._nodes = list(url.endpoints)
        """Asked in turn, so that none that is cut off is believed for long."""

    @classmethod
    def around(cls, other: Topology) -> "Cluster":
        """This one if it is a Cluster; else the Cluster that its server has turned out to be part of."""
        if isinstance(other, Cluster):
            return other
        cluster = cls(other.url, other.counts)
        cluster.shards = other.shards
        return cluster

    def shard_of(self, key: str) -> Shard | None:
        return self._slots[key_slot(key.encode())]

    def move(self, slot: int, to: Endpoint) -> None:
        self._slots[slot] = self._shard_at(to)
        self.look_again()

    async def _look(self) -> None:
        for left in reversed(range(len(self._nodes))):
            self._nodes.append(self._nodes.pop(0))
            try:
                return await self._learn_from(self._nodes[-1])
            except FAILURES:
                if not left:
                    raise

    async def _learn_from(self, informant: Endpoint) -> None:
        (spans,) = await self._ask(informant, ("CLUSTER", "SLOTS"))
        if isinstance(spans, Exception):
            raise Mismatch(f"{informant} is not a node of a Cluster: {spans}")
        if not spans:
            raise exceptions.ConnectionError(f"{informant} knows of no slots.")
        nodes = set(self.url.endpoints)
        for first, last, *holders in spans:
            # A node that does not know its own address leaves it out.
            family = [Endpoint((host or b"").decode() or informant.host, port) for host, port, *_ in holders]
            self._slots[first : last + 1] = [self._shard_at(family[0])] * (last + 1 - first)
            nodes.update(family)
        self._nodes = [*[each for each in self._nodes if each in nodes], *nodes.difference(self._nodes)]
        await self._keep_only(set(self._slots))
        for gone in self._informants.keys() - nodes:
            await self._informants.pop(gone).close()


TOPOLOGIES: dict[str, type[Topology]] = {"server": OneServer, "sentinel": Sentinels, "cluster": Cluster}
