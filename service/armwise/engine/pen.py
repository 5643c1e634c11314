"""Puts proposals on record: their blocks in the log, their users' seats, their journeys' steps."""

from collections.abc import Sequence
from contextlib import suppress
from struct import pack

from armwise.engine.offers import Offers
from armwise.engine.proposal import Proposal
from armwise.engine.replica import View
from armwise.engine.sticky import Seating
from armwise.errors import Unavailable
from armwise.store.entries import BLOCK_SIZE, STEP, Address, DecisionBlock, decision_key
from armwise.store.link import Purpose
from armwise.store.marks import Mark
from armwise.store.shelf import Shelf
from armwise.store.users import Record
from armwise.store.writer import Writer


class Pen:
    """A writer with the codes that it has given out. The two are replaced together."""

    def __init__(self, shelf: Shelf, view: View, previous: "Pen | None") -> None:
        self._marks, self._definition, self._ids = shelf.marks, view.definition, view.ids
        redis_ahead = previous._writer.redis_ahead if previous else 0.0
        self._writer: Writer = Writer(shelf.link, shelf.keys, view.definition, redis_ahead)
        self.offers = Offers(self._writer.catalog, view.definition.settings)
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
        if self._definition.settings.policy.journey:
            await self._link_steps(proposals, first)
        return True

    async def _link_steps(self, proposals: Sequence[Proposal], first: int) -> None:
        """Tell each earlier step of a journey where it led."""
        arms, steps = self._writer.catalog.arms, []
        for number, each in enumerate(proposals, first):
            if each.after and each.after.flags:
                led_to = [decision_key(self._writer.id, number), each.request.state, arms[each.arms[0]].id]
                steps.append(Mark(each.after, 0, STEP, led_to))
        if steps:
            with suppress(Unavailable):  # The decisions stand; their journeys look abandoned and restarted.
                await self._marks.write(None, steps, Purpose.DECISIONS)

    def _block(self, proposals: Sequence[Proposal], first: int) -> DecisionBlock:
        arms = [code for each in proposals for code in each.arms]
        probabilities = [probability for each in proposals for probability in each.probabilities]
        offered = [each.offer for each in proposals]
        shared = offered.count(offered[0]) == len(offered)
        return DecisionBlock(
            writer=self._writer.id,
            first=first,
            size=len(proposals),
            arms=pack(f"<{len(arms)}H", *arms),
            probabilities=pack(f"<{len(arms)}d", *probabilities),
            contexts=[each.request.context for each in proposals],
            slots=[each.count for each in proposals],
            flags=[each.flags for each in proposals],
            offers=list(map(self.offers.stored, offered[:1] if shared else offered)),
            chances=[each.chances for each in proposals],
            states=[each.state for each in proposals],
            users=[each.request.user_id for each in proposals],
        )
