"""Everything that one fold needs from the store."""

import asyncio
from dataclasses import dataclass

from armwise.engine.learning.columns import Accepted, Blocks, Columns
from armwise.store.catalog import Catalog
from armwise.store.connection.link import Purpose
from armwise.store.entries import TICKS, Address, DecisionBlock
from armwise.store.log import Poll
from armwise.store.marks import Run, earnings, runs_in
from armwise.store.shelf import Shelf
from armwise_policies.events import Events
from armwise_policies.rules import Rules


@dataclass
class Harvest:
    now: float
    fresh: Blocks
    accepted: Accepted | None
    due: Blocks
    catalogs: dict[int, Catalog]
    marks: list[Run]
    """Of the due decisions."""
    contexts: list[bytes] | None
    """Of the accepted rewards' decisions. None if no model uses context."""

    @classmethod
    async def gather(cls, shelf: Shelf, poll: Poll, *, with_context: bool) -> "Harvest | None":
        """None if another worker has meanwhile folded this page and trimmed what it needs."""
        fresh, due, accepted = (
            poll.fresh.decisions(),
            poll.due.decisions(),
            Accepted.among(poll.fresh.entries),
        )
        writers = {block.writer for _, block in (*fresh, *due)}
        rewarded: list[Address] = []
        if accepted:
            writers.update(accepted.address["writer"].tolist())
            rewarded = list(map(Address._make, accepted.address.tolist())) if with_context else []
        catalogs, marks, found = await asyncio.gather(
            shelf.catalogs.complete(writers),
            shelf.marks.read(runs_in(block for _, block in due)),
            shelf.log.look_up(rewarded, DecisionBlock.context, Purpose.BACKGROUND),
        )
        if not await shelf.log.is_as_polled(poll):
            return None
        now = poll.fresh.last if poll.fresh.more else poll.now
        contexts = [found[at] for at in rewarded] if with_context else None
        return cls(now / TICKS, fresh, accepted, due, catalogs, marks, contexts)

    @property
    def marks_bytes(self) -> int:
        """About what Redis spends on the marks of the due decisions."""
        return sum(sum(map(len, run.flat)) + 2 * len(run.flat) for run in self.marks)

    def events(self, rules: Rules) -> Events:
        columns = Columns(self.catalogs, rules)
        events = Events(now=self.now)
        if self.fresh:
            events.decided = columns.decided(self.fresh, read_contexts=self.contexts is not None)
        if self.accepted:
            events.rewarded, events.stepped = columns.rewarded(self.accepted, self.contexts)
        if self.due:
            events.settled = columns.settled(self.due, earnings(self.marks))
        return events
