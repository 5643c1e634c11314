"""The decision log and a sticky experiment's users, as rows that can be read in pages and resumed."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np

from armwise.engine.decision_ids import DecisionIds
from armwise.errors import Conflict, CursorExpired, Invalid
from armwise.store import entries
from armwise.store.catalog import Catalog
from armwise.store.definitions import Definition
from armwise.store.entries import HOLDOUT, STEP, TICKS, DecisionBlock
from armwise.store.marks import Earned, earnings, runs_in
from armwise.store.shelf import Shelf
from armwise.store.users import BUCKETS

Row = dict[str, Any]

_ROWS_PER_PAGE = 2_000


class Export:
    def __init__(self, shelf: Shelf, definition: Definition) -> None:
        self._shelf, self._definition, self._settings = shelf, definition, definition.settings
        self._ids = DecisionIds(definition.name, definition.secret)

    async def log(self, cursor: str | None, *, settled_only: bool) -> AsyncIterator[list[Row]]:
        """Oldest first, a row for each slot. A cursor is the tick and the row to read next."""
        log, secret = self._shelf.log, self._definition.secret
        extent, _ = await log.page(secret)
        tick, skip = _numbers(cursor) if cursor else (0, 0)
        end = min(extent.head, extent.closed) if settled_only else extent.head
        while True:
            extent, page = await log.page(secret, tick - 1, end)
            blocks = page.decisions()
            catalogs = await self._shelf.catalogs.complete(block.writer for _, block in blocks)
            earned = await self._earned(runs_in(block for _, block in blocks))
            # Checked last, as trimming also takes the catalogs and marks that were just read.
            dropped = (await log.page(secret))[0].dropped
            if tick and dropped >= tick:
                raise CursorExpired(
                    "cursor: decisions after it are no longer kept; export more often or raise "
                    "ARMWISE_LOG_MEGABYTES, and start again without a cursor"
                )
            if blocks and dropped >= blocks[0][0]:
                continue
            for at, block in blocks:
                rows = list(self._block_rows(at, block, catalogs[block.writer], earned, at <= extent.closed))
                yield rows[skip:] if at == tick else rows
            if not page.more:
                return
            tick, skip = page.last + 1, 0

    async def users(self, cursor: str | None) -> AsyncIterator[list[Row]]:
        """A row for each counted user. A cursor is the bucket and the id that were read last."""
        if not self._settings.sticky:
            raise Conflict(
                "sticky: only a sticky experiment keeps a row for each user; export its log instead"
            )
        first, last_id = _bucket_and_id(cursor) if cursor else (0, "")
        start, step = first, 8
        while start < BUCKETS:
            extent, _ = await self._shelf.log.page(self._definition.secret)
            buckets = range(start, min(start + step, BUCKETS))
            users = [
                (bucket, user_id, record)
                for bucket, counted in zip(buckets, await self._shelf.users.counted(buckets), strict=True)
                for user_id, record in counted
                if (bucket, user_id) > (first, last_id)
            ]
            addresses = [record.address for _, _, record in users]
            catalogs = await self._shelf.catalogs.complete(at.writer for at in addresses)
            earned = await self._shelf.marks.read_first_slots(addresses, ["", *self._settings.metrics])
            by_slot = _by_slot(earned)
            yield [
                {
                    "user_id": user_id,
                    "decision_id": self._ids.write(*at),
                    "time": _time(at.tick),
                    "mode": _mode(at.flags),
                    "arm": catalogs[at.writer].arms[at.arm].id,
                    "probability": probability,
                    **self._outcomes(own := by_slot.get((at.writer, at.number, 0), {})),
                    "rewards": own[""].rewards if "" in own else 0,
                    "settled": at.tick <= extent.closed,
                    "cursor": f"{bucket}-{user_id.encode().hex()}",
                }
                for bucket, user_id, (at, probability) in users
            ]
            start, step = buckets.stop, max(1, min(1_000, step * _ROWS_PER_PAGE // (len(users) + 1)))

    def _block_rows(
        self, tick: int, block: DecisionBlock, catalog: Catalog, earned: "BySlot", settled: bool
    ) -> Iterator[Row]:
        codes = np.frombuffer(block.arms, entries.ARM_CODE).tolist()
        probabilities = np.frombuffer(block.probabilities, entries.PROBABILITY).tolist()
        time, row, offer, offered = _time(tick), 0, None, {}
        for index, number in enumerate(range(block.first, block.first + block.size)):
            flags, state = block.flags[index], block.states[index]
            if block.offers[index] != offer:
                offer = block.offers[index]
                offered = _offered(catalog, offer)
            decision = {
                "decision_id": self._ids.write(tick, block.writer, number, codes[row], state, flags),
                "time": time,
                "revision": catalog.revision,
                "mode": _mode(flags),
                "user_id": block.users[index],
                "context": block.contexts[index],
                **({"state": catalog.states[state]} if state else {}),
                **offered,
            }
            for slot in range(block.slots[index]):
                yield {
                    **decision,
                    "slot": slot,
                    "arm": catalog.arms[codes[row]].id,
                    "probability": probabilities[row],
                    **self._outcomes(earned.get((block.writer, number, slot), {})),
                    "settled": settled,
                    "cursor": f"{tick}-{row + 1}" if row + 1 < len(codes) else f"{tick + 1}-0",
                }
                row += 1

    async def _earned(self, runs: Iterable[tuple[int, int]]) -> "BySlot":
        return _by_slot(earnings(await self._shelf.marks.read(runs)))

    def _outcomes(self, earned: dict[str, Earned]) -> Row:
        totals = dict.fromkeys(("", *self._settings.metrics), 0.0)
        for name, each in earned.items():
            metric = self._settings.metric(name)
            totals[name] = (
                max(-metric.cap, min(each.total, metric.cap)) if metric and metric.cap else float(each.total)
            )
        return {"reward": totals.pop(""), "metrics": totals}


BySlot = dict[tuple[int, int, int], dict[str, Earned]]
"""By writer, number and slot, and then by metric."""


def _by_slot(earned: Iterable[Earned]) -> BySlot:
    found: BySlot = defaultdict(dict)
    for each in earned:
        if each.metric != STEP:
            found[each.writer, each.number, each.slot][each.metric] = each
    return found


def _offered(catalog: Catalog, offer: Any) -> Row:
    arms = catalog.offered(offer)
    features = {arm.id: arm.features for arm in arms if arm.features}
    return {"arms": [arm.id for arm in arms], **({"arm_features": features} if features else {})}


def _time(tick: int) -> datetime:
    return datetime.fromtimestamp(tick / TICKS, UTC)


def _mode(flags: int) -> str:
    return "holdout" if flags & HOLDOUT else "policy"


_BAD_CURSOR = "cursor: it must be the `cursor` of a row from this same route"


def _numbers(cursor: str) -> tuple[int, int]:
    try:
        tick, row = map(int, cursor.split("-"))
    except ValueError:
        raise Invalid(_BAD_CURSOR) from None
    if tick >= 2**53:
        raise Invalid(_BAD_CURSOR)
    return tick, row


def _bucket_and_id(cursor: str) -> tuple[int, str]:
    try:
        bucket, user_id = cursor.split("-")
        return int(bucket), bytes.fromhex(user_id).decode()
    except ValueError:
        raise Invalid(_BAD_CURSOR) from None
