"""Puts proposals on record: their blocks in the log, their users' seats, their journeys' steps."""

from collections.abc import Sequence
from contextlib import suppress
from struct import pack

from armwise.engine.decision_ids import DecisionIds
from armwise.engine.offers import Offers
from armwise.engine.proposal import Proposal
from armwise.engine.sticky import Seating
from armwise.errors import Unavailable
from armwise.store.entries import BLOCK_SIZE, STEP, Address, DecisionBlock, decision_key
from armwise.store.link import Purpose
from armwise.store.marks import Mark, Marks
from armwise.store.users import Record
from armwise.store.writer import Writer


async def record(
    proposals: Sequence[Proposal], writer: Writer, offers: Offers, ids: DecisionIds, seating: Seating | None
) -> bool:
    """Write them and give them their ids. False if the store refused, and they must be proposed again."""
    first = writer.written
    blocks = [
        _block(proposals[start : start + BLOCK_SIZE], writer.id, first + start, offers)
        for start in range(0, len(proposals), BLOCK_SIZE)
    ]
    for index, proposal in enumerate(proposals) if seating else ():
        assert seating
        address = Address(0, writer.id, first + index, proposal.arms[0], 0, proposal.flags)
        seating.seat(proposal.request, Record(address, proposal.probabilities[0]), 1 + index // BLOCK_SIZE)

    tick = await writer.append(blocks, seating.seats if seating else ())
    if isinstance(tick, str):
        return False
    for index, proposal in enumerate(proposals):
        proposal.decision_id = ids.write(
            tick + index // BLOCK_SIZE,
            writer.id,
            first + index,
            proposal.arms[0],
            proposal.state,
            proposal.flags,
        )
    return True


async def link_steps(proposals: Sequence[Proposal], writer: Writer, marks: Marks) -> None:
    """Tell each earlier step of a journey where it led. The proposals are the writer's latest decisions."""
    steps = [
        Mark(
            each.after,
            0,
            STEP,
            [decision_key(writer.id, number), each.request.state, writer.catalog.arms[each.arms[0]].id],
        )
        for number, each in enumerate(proposals, writer.written - len(proposals))
        if each.after and each.after.flags
    ]
    if steps:
        with suppress(Unavailable):  # The decisions stand; their journeys look abandoned and restarted.
            await marks.write(None, steps, Purpose.DECISIONS)


def _block(proposals: Sequence[Proposal], writer: int, first: int, offers: Offers) -> DecisionBlock:
    arms = [code for each in proposals for code in each.arms]
    offered = [each.offer for each in proposals]
    shared = offered.count(offered[0]) == len(offered)
    return DecisionBlock(
        writer=writer,
        first=first,
        size=len(proposals),
        arms=pack(f"<{len(arms)}H", *arms),
        probabilities=pack(
            f"<{len(arms)}d", *[chance for each in proposals for chance in each.probabilities]
        ),
        contexts=[each.request.context for each in proposals],
        slots=[each.count for each in proposals],
        flags=[each.flags for each in proposals],
        offers=list(map(offers.stored, offered[:1] if shared else offered)),
        chances=[each.chances for each in proposals],
        states=[each.state for each in proposals],
        users=[each.request.user_id for each in proposals],
    )
