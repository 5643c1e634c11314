"""A user's first decision: finding it, carrying it over a login, and seating a new one."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from armwise.engine.messages import ChooseRequest
from armwise.store.link import Purpose
from armwise.store.shelf import Shelf
from armwise.store.users import Record, Seat


class Returning(NamedTuple):
    record: Record
    arm: str


class Seating:
    """The users of one group of requests."""

    def __init__(self, shelf: Shelf) -> None:
        self._users, self._catalogs = shelf.users, shelf.catalogs
        self._records: dict[str, Record] = {}
        self._claimed: set[str] = set()
        self.returning: dict[int, Returning] = {}
        """By the request's place."""
        self.seats: list[Seat] = []

    async def look_up(self, requests: Mapping[int, ChooseRequest]) -> None:
        everyone = [user_id for request in requests.values() for user_id in _ids(request)]
        records = self._records = await self._users.find(everyone, Purpose.DECISIONS)
        catalogs = await self._catalogs.covering(
            [each.address for each in records.values()], Purpose.DECISIONS
        )
        for place, request in requests.items() if records else ():
            if found := [records[user_id] for user_id in _ids(request) if user_id in records]:
                first = min(found)
                self.returning[place] = Returning(
                    first, catalogs[first.address.writer].arms[first.address.arm].id
                )

    def admit(self, place: int, request: ChooseRequest) -> bool:
        """False if an earlier request is about to seat one of its ids, so that it must wait for that."""
        ids = _ids(request)
        if not self._claimed.isdisjoint(ids):
            self._claimed.update(ids)
            return False
        if request.record is not False:
            if (user := self.returning.get(place)) is None:
                self._claimed.update(ids)
            elif behind := [user_id for user_id in ids if self._records.get(user_id) != user.record]:
                self._claimed.update(behind)
                self.seats += [self._users.seat(user_id, user.record, own=False) for user_id in behind]
        return True

    def seat(self, request: ChooseRequest, record: Record, block: int) -> None:
        for user_id in _ids(request):
            self.seats.append(self._users.seat(user_id, record, own=user_id == request.user_id, block=block))


def _ids(request: ChooseRequest) -> Iterable[str]:
    if request.user_id is None:
        return ()
    if request.previous_user_id in (None, request.user_id):
        return (request.user_id,)
    return request.user_id, str(request.previous_user_id)
