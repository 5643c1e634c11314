"""A worker's copy of one experiment, kept in step with the store: load, fold, swap, trim."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from armwise.config import MEGABYTE
from armwise.engine.decision_ids import DecisionIds
from armwise.engine.learning.harvest import Harvest
from armwise.engine.learning.ledger import Ledger
from armwise.engine.learning.pacer import Steps
from armwise.engine.worker import Worker
from armwise.errors import Unavailable, UnknownExperiment
from armwise.store.definitions import Definition, Definitions
from armwise.store.entries import TICKS
from armwise.store.log import Claim, Poll
from armwise.store.registry import Registry
from armwise.store.shelf import Shelf
from armwise_policies import codec
from armwise_policies.analysis.timeline import Timeline
from armwise_policies.experiment import Experiment
from armwise_policies.snapshot import Snapshot

_SHORTEST_LEASE = 0.5
_LARGE_BYTES, _MANY_CONTEXTS = 2**19, 500
"""Beyond either, a round's steps are taken to be long."""

Result = TypeVar("Result")


class Lost(Unavailable):
    """The store no longer has an experiment that nobody deleted."""


class View(NamedTuple):
    """All that a request needs. It is replaced, never changed."""

    definition: Definition
    ids: DecisionIds
    snapshot: Snapshot


class Mirror:
    def __init__(self, worker: Worker, shelf: Shelf) -> None:
        self._worker, self._shelf = worker, shelf
        self.view: View | None = None
        self.ledger = Ledger()
        self.poll: Poll | None = None
        """The last one, without its pages."""
        self.steps = Steps(worker.pacer)
        self._experiment: Experiment
        self._token: str | None = None
        """Of the stored state that the copy equals, if any."""
        self._store_identity: str | None = None
        self._lease = _SHORTEST_LEASE
        self._glances: dict[object, Any] = {}
        self._one_round = asyncio.Lock()
        self._rng = worker.rng.spawn(1)[0]

    @property
    def growth(self) -> float:
        """The store's memory that its open decisions will take beyond today's."""
        if self.view is None or self.poll is None:
            return 0.0
        return self.ledger.growth(self.poll.now / TICKS, self.view.definition.settings.window)

    async def round(self, claim: Claim) -> Poll:
        """Catch up with the store, and fold a page of the log if the claim is granted."""
        async with self._one_round:
            return await self._round(claim)

    async def read(self, report: Callable[[Experiment], Result]) -> Result:
        """Report on the experiment with all that was acknowledged before this call."""
        async with self._one_round:
            target = poll = await self._round("always")
            while poll.fresh.last < target.head or (poll.due.more and poll.due.last < target.closed):
                poll = await self._round("always")
            return await self.steps.run("report", lambda: report(self._experiment))

    async def glance(self, report: Callable[[Experiment], Result]) -> Result:
        """Report on the copy as it is. The answer is kept until the copy changes."""
        glances = self._glances
        if report not in glances:
            glances[report] = await self.steps.run("report", lambda: report(self._experiment))
        return glances[report]

    async def _round(self, claim: Claim) -> Poll:
        started = time.monotonic()
        poll, definition = await self._poll(claim)
        changed = poll.state is not None or self.view is None or self.view.definition is not definition
        large = len(poll.state or b"") + poll.fresh.size + poll.due.size > _LARGE_BYTES
        if changed:
            await self.steps.run("load", lambda: self._load(definition, poll), large=large)
        if poll.has_work:
            harvest = await Harvest.gather(self._shelf, poll, with_context=self._experiment.uses_context)
            if harvest is None:
                return await self._round(claim)
            await self._fold(poll, harvest, large or len(harvest.contexts or ()) > _MANY_CONTEXTS)
            self._lease = max(_SHORTEST_LEASE, 3 * (time.monotonic() - started))
        if changed or poll.has_work:
            await self.steps.run("snapshot", lambda: self._publish(definition), large=large)
        self.poll = poll.summary()
        if claim != "never":
            await self._trim(definition, poll)
        return poll

    async def _poll(self, claim: Claim) -> tuple[Poll, Definition]:
        """A poll, with the definition that it was made under."""
        definition = self.view.definition if self.view else None
        while True:
            identity = self._worker.store_identity  # By the time of the reply, it may be a new store's.
            poll = await self._shelf.log.poll(self._token, self._lease, claim)
            if poll is None:
                await self._account_for_absence()
                continue
            if definition is None or definition.version != poll.version:
                definition = await Definitions(self._worker.link).read(self._shelf.name)
            elif self.poll and self.poll.version == poll.version and poll.head < self.poll.head:
                self._worker.link.report("rewound", f"The store has lost events of {self._shelf.name!r}.")
            if definition and definition.version == poll.version:
                self._store_identity = identity
                return poll, definition

    def _load(self, definition: Definition, poll: Poll) -> None:
        if poll.state is None:
            self._experiment.configure(definition.settings)
            return
        self.ledger, *learned = codec.decode(poll.state) if poll.state else [Ledger()]
        self._experiment, self._token = Experiment(definition.settings, *learned), poll.token
        self._experiment.knowledge.model(Timeline)  # For the dashboard. A simulation has no use for it.

    async def _fold(self, poll: Poll, harvest: Harvest, large: bool) -> None:
        experiment = self._experiment
        events = await self.steps.run("decode", lambda: harvest.events(experiment.settings), large=large)

        def fold() -> bytes:
            experiment.fold(events)
            self.ledger.note(poll, harvest.marks_bytes, self._worker.config.log_megabytes * MEGABYTE)
            return codec.encode([self.ledger, experiment.knowledge, experiment.totals])

        self._token = None  # From here the copy is ahead of the store, and is reloaded unless the swap wins.
        self._token = await self._shelf.log.swap(poll, await self.steps.run("fold", fold, large=large))
        for rewarded in events.rewarded if self._token else ():
            self._worker.metrics.reward_delay.observe_all(rewarded.arrived - rewarded.of.time)

    async def _trim(self, definition: Definition, poll: Poll) -> None:
        shard = self._shelf.shard
        up_to, last_decision = self.ledger.droppable(all_settled=shard is not None and shard.is_tight)
        if self._token and up_to > poll.trimmed:
            await self._shelf.log.trim(definition.secret, up_to, last_decision)

    def _publish(self, definition: Definition) -> None:
        self._glances = {}
        ids = DecisionIds(definition.name, definition.secret)
        self.view = View(definition, ids, self._experiment.snapshot(self._rng))

    async def _account_for_absence(self) -> None:
        """Raises `UnknownExperiment` if it was deleted and `Lost` if not, unless it has been made again."""
        name, link = self._shelf.name, self._worker.link
        if self.view is None or await Definitions(link).being_deleted(name):
            raise UnknownExperiment(name)
        # In this order: if the name is missing because the store was emptied, the identity is gone by then.
        if not await Registry(link).has(name) and await Registry(link).identity() == self._store_identity:
            raise UnknownExperiment(name)
        if not await Definitions(link).has_trace(name):
            link.report("emptied", f"The store has lost {name!r}. Restore a backup, or PUT it again.")
            raise Lost(f"Redis has lost {name!r}; restore a backup or create the experiment again")
