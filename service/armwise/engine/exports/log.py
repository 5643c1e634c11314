"""The decision log, oldest first, with a row for each slot. A cursor is the tick and the row to read next."""

import re
from collections.abc import AsyncIterator, Iterator
from typing import Any

import numpy as np
import orjson

from armwise.engine.decision_ids import DecisionIds
from armwise.engine.exports.rows import Outcomes, Row, bad_cursor, mode_of, time_of
from armwise.errors import Conflict, CursorExpired
from armwise.store.catalog import Catalog
from armwise.store.definitions import Definition
from armwise.store.entries import ARM_CODE, PROBABILITY, TICKS, DecisionBlock
from armwise.store.marks import earnings, runs_in
from armwise.store.shelf import Shelf
from armwise.store.user_ids import spelt_out


async def log_pages(
    shelf: Shelf, definition: Definition, cursor: str | None, *, settled_only: bool
) -> AsyncIterator[list[Row]]:
    log, secret, ids = shelf.log, definition.secret, DecisionIds(definition.name, definition.secret)
    tick, skip = _position(cursor) if cursor else (0, 0)
    if cursor and tick / TICKS < definition.created:
        raise Conflict("cursor: it is from before this experiment was created; start again without one")
    extent = await log.extent(secret)
    end = min(extent.head, extent.closed) if settled_only else extent.head
    while True:
        extent, page = await log.page(secret, tick - 1, end)
        blocks = page.decisions()
        catalogs = await shelf.catalogs.complete(block.writer for _, block in blocks)
        marks = await shelf.marks.read(runs_in(block for _, block in blocks))
        # Checked last, as trimming also takes the catalogs and marks that were just read.
        dropped = (await log.extent(secret)).dropped
        if tick and dropped >= tick:
            raise CursorExpired(
                "cursor: decisions after it are no longer kept; start again without one, and export more "
                "often or raise ARMWISE_LOG_MEGABYTES"
            )
        if blocks and dropped >= blocks[0][0]:
            continue
        outcomes = Outcomes(earnings(marks), catalogs, definition.settings)
        for at, block in blocks:
            rows = list(_rows(at, block, catalogs[block.writer], outcomes, ids, settled=at <= extent.closed))
            yield rows[skip:] if at == tick else rows
        if not page.more:
            return
        tick, skip = page.last + 1, 0


def _rows(
    tick: int, block: DecisionBlock, catalog: Catalog, outcomes: Outcomes, ids: DecisionIds, *, settled: bool
) -> Iterator[Row]:
    codes = np.frombuffer(block.arms, ARM_CODE).tolist()
    probabilities = np.frombuffer(block.probabilities, PROBABILITY).tolist()
    time, row, offered = time_of(tick), 0, {}
    for at, number in enumerate(range(block.first, block.first + block.size)):
        flags, state = block.flags[at], block.states[at]
        if at == 0 or block.offers[at] != block.offers[at - 1]:
            offered = _offered(catalog, block.offers[at])
        decision = {
            "decision_id": ids.write(tick, block.writer, number, codes[row], state, flags),
            "time": time,
            "revision": catalog.revision,
            "mode": mode_of(flags),
            "user_id": spelt_out(block.users[at]),
            "context": orjson.Fragment(block.contexts[at] or b"null"),
            **({"state": catalog.states[state]} if state else {}),
            **offered,
        }
        for slot in range(block.slots[at]):
            yield {
                **decision,
                "slot": slot,
                "arm": catalog.arms[codes[row]].id,
                "probability": probabilities[row],
                **outcomes.totals((block.writer, number, slot)),
                "settled": settled,
                "cursor": f"{tick}-{row + 1}" if row + 1 < len(codes) else f"{tick + 1}-0",
            }
            row += 1


def _offered(catalog: Catalog, offer: Any) -> Row:
    arms = catalog.offered(offer)
    features = {arm.id: arm.features for arm in arms if arm.features}
    return {"arms": [arm.id for arm in arms], **({"arm_features": features} if features else {})}


def _position(cursor: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([0-9]{16})-([0-9]{1,4})", cursor)):
        raise bad_cursor()
    return int(found[1]), int(found[2])
