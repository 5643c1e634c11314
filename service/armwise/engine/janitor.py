"""Looks after what no request does: idle experiments, unfinished deletions and the store's memory."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from armwise.engine.desk import Desk, Desks
from armwise.engine.worker import Worker
from armwise.errors import CannotStart, Overloaded, Unavailable
from armwise.store.connection.health import dangers, memory
from armwise.store.connection.link import Purpose
from armwise.store.connection.shard import Shard
from armwise.store.definitions import Definitions
from armwise.store.registry import Registry

log = logging.getLogger(__name__)

_PERIOD = 1.0
_VISITS_PER_PERIOD = 50


class Janitor:
    """Visits every experiment in turn, so that windows close and there is a snapshot to fall back on."""

    def __init__(self, worker: Worker, desks: Desks) -> None:
        self._worker, self._desks = worker, desks
        self._registry = Registry(worker.link)
        self._to_visit: list[str] = []
        self._listed: set[str] = set()
        self._examined: set[Shard] = set()

    async def open_store(self) -> None:
        identity = await self._registry.open()
        if self._worker.store_identity not in (None, identity):
            self._worker.link.report("emptied", "The store has come back empty, or is another one.")
        self._worker.store_identity = identity

    async def run(self) -> None:
        await asyncio.gather(self._repeat(self._watch_shards), self._repeat(self._sweep))

    async def _repeat(self, chore: Callable[[], Awaitable[None]]) -> None:
        while True:
            started = time.monotonic()
            try:
                with suppress(Unavailable, Overloaded):
                    await chore()
            except CannotStart as error:
                self._worker.link.report("refused", str(error))
            except Exception:
                log.exception("A chore failed, and will be tried again.")
            await asyncio.sleep(max(0.1, started + _PERIOD - time.monotonic()))

    async def _watch_shards(self) -> None:
        shards = await self._worker.link.shards()
        self._examined.intersection_update(shards)
        await asyncio.gather(*map(self._watch, shards))

    async def _watch(self, shard: Shard) -> None:
        link = self._worker.link
        with suppress(Unavailable, Overloaded):
            if shard not in self._examined:
                for danger in await dangers(link, shard, replicas=self._worker.config.redis_replicas):
                    log.warning(danger)
                self._examined.add(shard)
            shard.memory = await memory(link, shard)
            await link.ask(shard, purpose=Purpose.REWARDS)  # Its replicas are counted before any is lost.

    async def _sweep(self) -> None:
        with suppress(Unavailable, Overloaded):  # In a Cluster, the other shards may well be there.
            await self.open_store()
            listed = set(await self._registry.names())
            self._to_visit += listed - self._listed - self._desks.keys()
            self._listed = listed
        self._to_visit = self._to_visit or list(self._listed | self._desks.keys())
        visits = {self._to_visit.pop() for _ in range(min(_VISITS_PER_PERIOD, len(self._to_visit)))}
        await asyncio.gather(*[self._visit(self._desks[name]) for name in visits])

    async def _visit(self, desk: Desk) -> None:
        desk.shelf.catalogs.forget_unused()
        if not desk.learner.awake:
            await desk.learner.tend()
        with suppress(Unavailable, Overloaded):
            if desk.learner.gone:
                await Definitions(self._worker.link).finish_deleting(desk.name)
            elif desk.name not in self._listed and not desk.learner.trouble:
                await self._relist(desk.name)

    async def _relist(self, name: str) -> None:
        """A deletion can strike a name off just after it was made again."""
        definitions = Definitions(self._worker.link)
        if await definitions.read(name) and not await self._registry.has(name):
            await self._registry.add(name)
            if not await definitions.read(name):  # Deleted meanwhile. Left listed, it would look lost.
                await self._registry.remove(name)
