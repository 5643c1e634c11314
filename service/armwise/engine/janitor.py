"""Looks after what no request does: idle experiments, unfinished deletions and the store's memory."""

import asyncio
import logging
import time
from contextlib import suppress

from armwise.engine.desk import Desk, Desks
from armwise.engine.worker import Worker
from armwise.errors import CannotStart, Overloaded, Unavailable
from armwise.store.definitions import Definitions
from armwise.store.health import Memory, dangers, memory
from armwise.store.registry import Registry

log = logging.getLogger(__name__)

_PERIOD = 1.0
_VISITS_PER_PERIOD = 50
_TIGHT = 0.8
"""The share of the store's memory limit from which no settled decision is kept."""


class Janitor:
    """Visits every experiment in turn, so that windows close and there is a snapshot to fall back on."""

    def __init__(self, worker: Worker, desks: Desks) -> None:
        self._worker, self._desks = worker, desks
        self._registry = Registry(worker.link)
        self._to_visit: list[str] = []
        self._listed: set[str] = set()
        self.memory: Memory | None = None

    async def open_store(self) -> None:
        identity = await self._registry.open()
        if self._worker.store_identity is None:
            for danger in await dangers(self._worker.link):
                log.warning(danger)
        elif identity != self._worker.store_identity:
            self._worker.link.report("emptied", "The store has come back empty, or is another one.")
        self._worker.store_identity = identity

    async def run(self) -> None:
        while True:
            started = time.monotonic()
            try:
                with suppress(Unavailable, Overloaded):
                    await self._sweep()
            except CannotStart as error:
                self._worker.link.report("refused", str(error))
            await asyncio.sleep(max(0.1, started + _PERIOD - time.monotonic()))

    async def _sweep(self) -> None:
        await self.open_store()
        self.memory = await memory(self._worker.link)
        self._worker.store_is_tight = self.memory is not None and self.memory.share > _TIGHT
        listed = set(await self._registry.names())
        self._to_visit = self._to_visit or list(listed | self._desks.keys())
        self._to_visit += listed - self._listed - self._desks.keys()
        self._listed = listed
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
        if await Definitions(self._worker.link).read(name):
            await self._registry.add(name)
