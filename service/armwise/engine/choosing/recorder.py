"""Puts proposals on record: their blocks in the log, their users' seats, their journeys' steps."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from operator import attrgetter
from struct import pack

import numpy as np
import orjson

from armwise.engine.choosing.draws import Draws
from armwise.engine.choosing.offers import Offers
from armwise.engine.choosing.proposal import Proposal
from armwise.engine.choosing.sticky import Seating
from armwise.engine.learning.mirror import View
from armwise.errors import Problem
from armwise.store.connection.link import Purpose
from armwise.store.entries import BLOCK_SIZE, STEP, Address, DecisionBlock, decision_key
from armwise.store.marks import Mark
from armwise.store.shelf import Shelf
from armwise.store.users import Record
from armwise.store.writer import Writer

_COLUMNS = attrgetter(
    "arms",
    "probabilities",
    "request.context",
    "count",
    "flags",
    "offer",
    "chances",
    "state",
    "request.user_id",
)


class Recorder:
    """A writer, the codes that it has given out, and the draws made in them. All are replaced together."""

    def __init__(
        self, shelf: Shelf, view: View, rng: np.random.Generator, previous: "Recorder | None"
    ) -> None:
        self._marks, self._definition, self._ids = shelf.marks, view.definition, view.ids
        redis_ahead = previous._writer.redis_ahead if previous else 0.0
        self._writer: Writer = Writer(shelf.link, shelf.keys, view.definition, redis_ahead)
        self.offers = Offers(self._writer.catalog, view.definition.settings)
        self.draws = Draws(self.offers, view.definition.settings.policy, rng)
        shelf.catalogs.own = {self._writer.id: self._writer.catalog}

    def serves(self, view: View) -> bool:
        return self._definition is view.definition and self._writer.usable and not self.offers.full

    async def record(self, proposals: Sequence[Proposal], seating: Seating | None) -> bool:
        """Write them and give them their ids. False if the store refused, so they must be proposed again."""
        writer, first = self._writer.id, self._writer.written
        starts = range(0, len(proposals), BLOCK_SIZE)
        blocks = [self._block(proposals[start : start + BLOCK_SIZE], first + start) for start in starts]
        if seating:
            for at, each in enumerate(proposals):
                address = Address(0, writer, first + at, each.arms[0], each.state, each.flags)
                seating.seat(each, Record(address, each.probabilities[0]), block=1 + at // BLOCK_SIZE)

        tick = await self._writer.append(blocks, seating.seats if seating else ())
        if tick is None:
            return False
        sign = self._ids.write
        for at, each in enumerate(proposals):
            each.decision_id = sign(
                tick + at // BLOCK_SIZE, writer, first + at, each.arms[0], each.state, each.flags
            )
        return True

    async def link_steps(self, recorded: Sequence[Proposal], patience: float) -> None:
        """Tell each earlier step of a journey where it led. If Redis is slow, that goes on unawaited."""
        arms, steps = self._writer.catalog.arms, []
        for number, each in enumerate(recorded, self._writer.written - len(recorded)):
            if each.after and each.after.flags:
                led_to = [decision_key(self._writer.id, number), each.request.state, arms[each.arms[0]].id]
                steps.append(Mark(each.after, 0, STEP, led_to))
        if steps:
            await asyncio.wait([asyncio.create_task(self._mark(steps))], timeout=patience)

    async def _mark(self, steps: Sequence[Mark]) -> None:
        with suppress(Problem):  # The decisions stand; their journeys look abandoned and restarted.
            await self._marks.write(None, steps, Purpose.DECISIONS)

    def _block(self, proposals: Sequence[Proposal], first: int) -> DecisionBlock:
        columns = zip(*map(_COLUMNS, proposals), strict=True)
        arms, probabilities, contexts, slots, flags, offered, chances, states, users = columns
        shared, shown = offered.count(offered[0]) == len(offered), sum(slots)
        return DecisionBlock(
            writer=self._writer.id,
            first=first,
            size=len(proposals),
            arms=pack(f"<{shown}H", *chain(*arms)),
            probabilities=pack(f"<{shown}d", *chain(*probabilities)),
            contexts=[orjson.dumps(context) if context else b"" for context in contexts],
            slots=slots,
            flags=flags,
            offers=list(map(self.offers.stored, offered[:1] if shared else offered)),
            chances=chances,
            states=states,
            users=users,
        )
