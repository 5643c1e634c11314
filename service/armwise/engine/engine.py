"""The service without its HTTP: it hands each request to the desk of its experiment.

/choose -> chooser  -+-> log -> mirror (fold, swap) -> state
/reward -> rewarder -+             |
             chooser <- snapshot <-+
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from itertools import islice, starmap
from typing import TypeVar

from armwise.engine.decision_ids import experiment_of
from armwise.engine.desk import Desks
from armwise.engine.janitor import Janitor
from armwise.engine.rewarding.rewarder import RECEIPTS
from armwise.engine.worker import Worker
from armwise.errors import Invalid, Problem, Unavailable, UnknownExperiment
from armwise.messages import ChooseRequest, Decision, Receipt, RewardRequest
from armwise.store.connection.link import Purpose
from armwise.store.definitions import Definition, Definitions
from armwise.store.registry import Registry
from armwise_policies.analysis.results import Notice, Results
from armwise_policies.experiment import Experiment
from armwise_policies.settings import Settings

_FLUSH_SECONDS = 0.25
_EXPERIMENTS_AT_ONCE = 500
"""Of one batch, so that one that names thousands does not hold up all other requests."""

Request = TypeVar("Request")
Reply = TypeVar("Reply")


class Engine:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.desks = Desks(worker)
        self.definitions = Definitions(worker.link)
        self.janitor = Janitor(worker, self.desks)
        self._chores: list[asyncio.Task[None]] = []

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with aclosing(self):
            with suppress(Unavailable):  # It is logged, and the janitor keeps trying.
                await self.janitor.open_store()
            self._chores = [
                asyncio.create_task(self.janitor.run()),
                asyncio.create_task(self._flush_metrics()),
            ]
            yield

    async def aclose(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)
        for desk in list(self.desks.values()):
            desk.learner.leave()
            await desk.learner.stopped()
        self.worker.metrics.flush()
        await self.worker.link.close()

    async def choose(self, requests: Sequence[ChooseRequest]) -> list[Decision | Problem]:
        return await _by_experiment([request.experiment for request in requests], requests, self._choose)

    async def reward(self, requests: Sequence[RewardRequest]) -> list[Receipt]:
        """Raises `Unavailable` rather than answer for a part; sending all again is safe."""
        return await _by_experiment(list(map(_experiment_to_reward, requests)), requests, self._reward)

    async def results(self, name: str) -> Results:
        mirror = self.desks[name].learner.mirror

        def report(experiment: Experiment) -> Results:
            assert mirror.poll and mirror.view
            results = experiment.results({"expired": mirror.poll.expired, "unknown": mirror.poll.unknown})
            results.warnings += _about_the_pin(mirror.view.definition.pin, experiment.settings)
            return results

        return await self.read(name, report)

    async def read(self, name: str, report: Callable[[Experiment], Reply]) -> Reply:
        """Report on an experiment, with all that was acknowledged before this call."""
        learner = self.desks[name].learner
        await learner.view()
        try:
            return await learner.mirror.read(report)
        except UnknownExperiment:
            learner.leave()
            raise

    async def names(self) -> list[str]:
        """Of all experiments, or while the store is away, of those that this worker can answer for."""
        try:
            if not any(desk.learner.trouble for desk in self.desks.values()):
                return await Registry(self.worker.link).names(Purpose.DECISIONS)
        except Unavailable:
            if not self.desks:
                raise
        return sorted(name for name, desk in self.desks.items() if desk.learner.mirror.view)

    async def all_definitions(self) -> list[Definition]:
        names = await Registry(self.worker.link).names()
        return [each for each in await asyncio.gather(*map(self.definitions.read, names)) if each]

    async def put(self, name: str, settings: Settings) -> bool:
        """Create the experiment or replace its settings. Returns whether it is new."""
        created = await self.definitions.put(name, settings)
        await self.desks[name].learner.reload()  # From now on this worker can answer without the store.
        return created

    async def pin(self, name: str, arm: str | None) -> None:
        listed = [each.id for each in (await self.definitions.require(name)).settings.listed]
        doubtful = arm is not None and listed and arm not in listed
        if doubtful and not await self.read(name, lambda experiment: arm in experiment.knowledge.arms.rows):
            raise Invalid(f"arm: {arm!r} is neither listed nor has it been served; check the spelling")
        await self.definitions.pin(name, arm)
        await self.desks[name].learner.reload()

    async def delete(self, name: str) -> None:
        try:
            await self.definitions.delete(name)
        except UnknownExperiment:
            self._forget(name)
            raise
        self._forget(name)

    def _forget(self, name: str) -> None:
        if desk := self.desks.get(name):
            desk.learner.leave()

    async def _choose(self, name: str, requests: Sequence[ChooseRequest]) -> list[Decision | Problem]:
        try:
            return await self.desks[name].chooser.submit(requests)
        except Problem as problem:
            return [problem] * len(requests)

    async def _reward(self, name: str | None, requests: Sequence[RewardRequest]) -> list[Receipt]:
        if name is None:
            detail = "decision_id: send it, or for a sticky experiment both experiment and user_id"
            return [{"outcome": "invalid", "detail": detail}] * len(requests)
        try:
            return await self.desks[name].rewarder.submit(requests)
        except UnknownExperiment:
            return [RECEIPTS["unknown"]] * len(requests)

    async def _flush_metrics(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_SECONDS)
            self.worker.metrics.flush()


def _about_the_pin(pin: str | None, settings: Settings) -> Iterator[Notice]:
    if pin and settings.listed and all(arm.id != pin for arm in settings.listed):
        detail = f"The pinned arm {pin!r} is not listed, so only requests that name it get it. List it again."
        yield Notice(code="pin_not_listed", detail=detail)


def _experiment_to_reward(request: RewardRequest) -> str | None:
    if request.decision_id:
        return request.experiment or experiment_of(request.decision_id)
    return request.experiment if request.user_id else None


Name = TypeVar("Name")


async def _by_experiment(
    names: list[Name],
    requests: Sequence[Request],
    answer: Callable[[Name, Sequence[Request]], Awaitable[list[Reply]]],
) -> list[Reply]:
    if names and names.count(names[0]) == len(names):
        return await answer(names[0], requests)
    groups = defaultdict(list)
    for name, request in zip(names, requests, strict=True):
        groups[name].append(request)
    answers, waiting = [], iter(groups.items())
    while some := list(islice(waiting, _EXPERIMENTS_AT_ONCE)):
        answers += await asyncio.gather(*starmap(answer, some))
    replies = dict(zip(groups, map(iter, answers), strict=True))
    return [next(replies[name]) for name in names]
