"""One run from start to end: an experiment of its own, readers, clicks, the audit, and tidying up."""

import asyncio
from contextlib import ExitStack, closing
from itertools import cycle, islice
from random import Random
from statistics import median
from time import perf_counter, process_time

from armwise_lab.errors import LabError
from armwise_lab.loadtest.admin import Admin
from armwise_lab.loadtest.books import Audit, Books
from armwise_lab.loadtest.clicks import Clicks
from armwise_lab.loadtest.plan import Plan, Target
from armwise_lab.loadtest.readers import Readers
from armwise_lab.loadtest.wire import Line, NoReply, encode
from armwise_lab.remote import API_KEY

_IDLE_PROBES = 9
_PATIENCE_WHEN_STOPPED = 5


class Driver:
    """Make it inside the event loop, await `run`, and then read its figures."""

    def __init__(self, target: Target, plan: Plan) -> None:
        self.plan, self._target = plan, target
        self._admin, self._books, rng = Admin(target, plan), Books(), Random(plan.seed)
        self.experiment = self._admin.experiment
        self.clicks = Clicks(plan, target.traffic_key, self._books, rng)
        self.readers = Readers(plan, self.experiment, target.traffic_key, self._books, self.clicks, rng)
        self.seconds = self.cpu_seconds = 0.0
        """How long the readers ran, and this process's CPU time meanwhile."""
        self.idle_round_trip = 0.0
        self.audit: Audit | None = None
        self.troubles: list[str] = []
        """Why there is no audit, or the experiment is left behind."""
        self.stopped = False
        self._step: asyncio.Task[None] | None = None

    async def run(self) -> None:
        """Raises `LabError` if the load could not begin."""
        try:
            await self._until_stopped(asyncio.create_task(self._load()))
            if self.seconds:
                await self._until_stopped(asyncio.create_task(self._check_books()))
        finally:
            try:
                await self._admin.remove(_PATIENCE_WHEN_STOPPED if self.stopped else self.plan.patience)
            except LabError as error:
                self.troubles.append(str(error))

    def stop(self) -> None:
        """Cut the load short, or else the audit. The experiment's removal is never cut short."""
        self.stopped = True
        if self._step:
            self._step.cancel()

    async def _until_stopped(self, step: asyncio.Task[None]) -> None:
        self._step = step
        try:
            await step
        except asyncio.CancelledError:
            if not self.stopped:
                raise

    async def _load(self) -> None:
        # Cancelling the PUT could let it arrive after the DELETE.
        creation = asyncio.create_task(self._admin.create())
        try:
            await asyncio.shield(creation)
        finally:
            await creation
        with ExitStack() as stack:
            reader_lines, click_lines = self._lines(stack), self._lines(stack)
            await self._warm_up(reader_lines, click_lines)
            async with asyncio.TaskGroup() as tasks:
                senders = [tasks.create_task(self.clicks.send_on(line)) for line in click_lines]
                await self._read(reader_lines)
                while self.clicks.outstanding:  # noqa: ASYNC110
                    await asyncio.sleep(0.02)
                for sender in senders:
                    sender.cancel()

    def _lines(self, stack: ExitStack) -> list[Line]:
        addresses = self._target.addresses
        in_turn = islice(cycle(addresses), max(self.plan.connections, len(addresses)))
        return [stack.enter_context(closing(Line(address, self.plan.timeout))) for address in in_turn]

    async def _warm_up(self, reader_lines: list[Line], click_lines: list[Line]) -> None:
        """Open every connection before the clock starts, and time the service while it is idle."""
        for outcome in await asyncio.gather(
            *map(self._preview, reader_lines + click_lines), return_exceptions=True
        ):
            if isinstance(outcome, BaseException):
                raise outcome
        self.idle_round_trip = median([await self._preview(reader_lines[0]) for _ in range(_IDLE_PROBES)])

    async def _preview(self, line: Line) -> float:
        body, started = {"experiment": self.experiment, "record": False}, perf_counter()
        try:
            reply = await line.send(encode(line.address, "POST", "/choose", self._target.traffic_key, body))
        except NoReply as error:
            raise line.address.unanswered(error) from None
        if reply.status == 404:
            raise LabError(f"{line.address.url} does not know the experiment: replicas must share one store.")
        if reply.status != 200:
            raise line.address.refused(reply, API_KEY)
        return perf_counter() - started

    async def _read(self, lines: list[Line]) -> None:
        cpu_before = process_time()
        try:
            await self.readers.run(lines)
        finally:
            self.seconds, self.cpu_seconds = (
                perf_counter() - self.readers.started,
                process_time() - cpu_before,
            )

    async def _check_books(self) -> None:
        try:
            self.audit = self._books.audit(await self._admin.results())
        except LabError as error:
            self.troubles.append(f"The books could not be checked. {error}")
