"""Runs a mirror's rounds while its experiment is in use, and lets it sleep otherwise."""

import asyncio
import logging
import time
from collections.abc import Callable

from armwise.engine.learning.mirror import Lost, Mirror, View
from armwise.engine.learning.pacer import PERIOD
from armwise.engine.worker import Worker
from armwise.errors import Overloaded, Unavailable, UnknownExperiment
from armwise.store.connection.link import Purpose
from armwise.store.definitions import Definitions
from armwise.store.log import Claim, Poll
from armwise.store.shelf import Shelf

log = logging.getLogger(__name__)

_AWAKE_SECONDS = 0.3
_ROUNDS_AT_LEISURE = 20
"""A fold rewrites the whole state, so a trickle of decisions with no reward waits for so many rounds."""


class Learner:
    def __init__(self, worker: Worker, shelf: Shelf, on_gone: Callable[[], object]) -> None:
        self._worker, self._name, self._on_gone = worker, shelf.name, on_gone
        self.mirror = Mirror(worker, shelf)
        self.trouble: Unavailable | None = None
        """Why the store is out of reach. Requests do not try it again until a round has got through."""
        self.gone = False
        self._awake_until = 0.0
        self._task: asyncio.Task[None] | None = None
        self._round_over = asyncio.Event()

    @property
    def awake(self) -> bool:
        return self._task is not None

    async def view(self) -> View:
        """The present view. After a sleep it is first brought up to date, if that is quick."""
        if self.gone or self.mirror.view is None:
            await self._open()
        outdated = not self.awake or isinstance(self.trouble, Lost)  # A lost one may have been made again.
        self.wake()
        if outdated:
            self._round_over.clear()
            timer = asyncio.get_running_loop().call_later(PERIOD, self._round_over.set)
            await self._round_over.wait()
            timer.cancel()
        assert self.mirror.view
        return self.mirror.view

    def wake(self) -> None:
        self._awake_until = time.monotonic() + _AWAKE_SECONDS
        if self._task is None and not self.gone:
            self._task = asyncio.create_task(self._run())

    async def reload(self) -> None:
        """Take on the stored settings and state, without folding."""
        await self._round("never")

    async def tend(self, claim: Claim = "if_free") -> Poll | None:
        """One round that nobody waits for, so a failure gives None."""
        try:
            if self.mirror.view is None:  # First a snapshot, so that not even a failing fold stops /choose.
                await self.reload()
            return await self._round(claim)
        except (Unavailable, Overloaded, UnknownExperiment):
            return None
        except Exception:
            self._worker.metrics.fold_errors.inc()
            log.exception("Folding %r failed. Nothing is lost; it will be tried again.", self._name)
            await asyncio.sleep(1)
            return None

    def leave(self) -> None:
        """Stop for good: the experiment is deleted, or the worker is closing."""
        self.gone = True
        self._on_gone()

    async def stopped(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _open(self) -> None:
        try:  # Asked on the impatient connection first, so that a hung store gives a quick 503.
            if await Definitions(self._worker.link).read(self._name, Purpose.DECISIONS) is None:
                raise UnknownExperiment(self._name)
            await self.reload()
            self.gone = False
        finally:
            if self.mirror.view is None:
                self._on_gone()

    async def _round(self, claim: Claim) -> Poll:
        try:
            poll = await self.mirror.round(claim)
        except Unavailable as error:
            self.trouble = error
            raise
        except UnknownExperiment:
            self.leave()
            raise
        self.trouble = None
        if poll.has_work:
            self.wake()
        return poll

    async def _run(self) -> None:
        """Until requests have stopped, and all that they wrote has been folded by someone."""
        steps, written, at_leisure = self.mirror.steps, 0, _ROUNDS_AT_LEISURE
        try:
            while not self.gone:
                in_use, spent = time.monotonic() < self._awake_until, steps.spent
                poll = await self.tend("if_pressing" if in_use and at_leisure else "if_free")
                self._round_over.set()
                if poll and in_use:
                    written = poll.head
                elif time.monotonic() > self._awake_until and (
                    not poll or poll.fresh.last >= min(written, poll.head)
                ):
                    break
                if poll and poll.behind:
                    at_leisure = 0
                else:
                    at_leisure = at_leisure - 1 if at_leisure else _ROUNDS_AT_LEISURE
                    await self._worker.pacer.rest(steps.spent - spent)
        finally:
            self._task = None
