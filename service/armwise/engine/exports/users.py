"""A sticky experiment's counted users. A cursor is the bucket and the id that were read last."""

from collections.abc import AsyncIterator

from armwise.engine.decision_ids import DecisionIds
from armwise.engine.exports.rows import Outcomes, Row, bad_cursor, mode_of, time_of
from armwise.errors import Conflict
from armwise.store.definitions import Definition
from armwise.store.shelf import Shelf
from armwise.store.users import BUCKETS, Record

_ROWS_PER_PAGE = 2_000
_MOST_BUCKETS_PER_PAGE = 1_000


async def user_pages(shelf: Shelf, definition: Definition, cursor: str | None) -> AsyncIterator[list[Row]]:
    if not definition.settings.sticky:
        raise Conflict("sticky: only a sticky experiment keeps a row for each user; export its log instead")
    done = _position(cursor) if cursor else (0, "")
    buckets = range(done[0], done[0] + 8)
    while buckets.start < BUCKETS:
        users = [
            (bucket, user_id, record)
            for bucket, counted in zip(buckets, await shelf.users.counted(buckets), strict=True)
            for user_id, record in counted
            if (bucket, user_id) > done
        ]
        yield await _rows(shelf, definition, users)
        step = len(buckets) * _ROWS_PER_PAGE // (len(users) + 1)
        buckets = range(buckets.stop, buckets.stop + max(1, min(step, _MOST_BUCKETS_PER_PAGE)))


async def _rows(shelf: Shelf, definition: Definition, users: list[tuple[int, str, Record]]) -> list[Row]:
    settings, ids = definition.settings, DecisionIds(definition.name, definition.secret)
    addresses = [record.address for _, _, record in users]
    closed = (await shelf.log.extent(definition.secret)).closed
    catalogs = await shelf.catalogs.complete(at.writer for at in addresses)
    earned = await shelf.marks.read_first_slots(addresses, ["", *settings.metrics])
    outcomes = Outcomes(earned, catalogs, settings)
    return [
        {
            "user_id": user_id,
            "decision_id": ids.write(*at),
            "time": time_of(at.tick),
            "mode": mode_of(at.flags),
            "arm": catalogs[at.writer].arms[at.arm].id,
            "probability": probability,
            **outcomes.totals((at.writer, at.number, 0)),
            "rewards": outcomes.rewards((at.writer, at.number, 0)),
            "settled": at.tick <= closed,
            "cursor": f"{bucket}.{user_id.encode().hex()}",
        }
        for bucket, user_id, (at, probability) in users
    ]


def _position(cursor: str) -> tuple[int, str]:
    bucket, _, user_id = cursor.partition(".")
    try:
        position = int(bucket), bytes.fromhex(user_id).decode()
    except ValueError:
        raise bad_cursor() from None
    if position[0] not in range(BUCKETS):
        raise bad_cursor()
    return position
