"""A user's first decision: finding it, carrying it over a login, and seating a new one."""

from collections.abc import Mapping
from typing import NamedTuple

from armwise.engine.choosing.proposal import Proposal
from armwise.messages import ChooseRequest
from armwise.store.connection.link import Purpose
from armwise.store.shelf import Shelf
from armwise.store.users import CARRIED, MOST_SUPERSEDED, OWN, Record, Seat


class Returning(NamedTuple):
    record: Record
    arm: str


class Seating:
    """The users of one group of requests, each of which is known by its place in the group."""

    def __init__(self, shelf: Shelf, requests: Mapping[int, ChooseRequest]) -> None:
        self._users, self._catalogs = shelf.users, shelf.catalogs
        self._ids = {place: _ids(request) for place, request in requests.items()}
        self._records: dict[str, list[Record]] = {}
        self._changing: set[str] = set()
        self.returning: dict[int, Returning] = {}
        self.seats: list[Seat] = []

    async def look_up(self) -> None:
        everyone = [user_id for ids in self._ids.values() for user_id in ids]
        self._records = await self._users.find(everyone, Purpose.DECISIONS)
        records = {user_id: each[0] for user_id, each in self._records.items()}
        if not records:
            return
        addresses = [record.address for record in records.values()]
        catalogs = await self._catalogs.covering(addresses, Purpose.DECISIONS)
        for place, ids in self._ids.items():
            if found := [records[user_id] for user_id in ids if user_id in records]:
                earliest = min(found)
                arm = catalogs[earliest.address.writer].arms[earliest.address.arm]
                self.returning[place] = Returning(earliest, arm.id)

    def must_wait(self, place: int) -> bool:
        """Whether an earlier request is about to seat one of its ids. It then goes in the next write."""
        if self._changing.isdisjoint(self._ids[place]):
            return False
        self._changing.update(self._ids[place])
        return True

    def admit(self, proposal: Proposal) -> None:
        """Note whom a proposal will seat, and join the ids of a returning user who logs in."""
        ids = self._ids[proposal.place]
        if proposal.flags:
            self._changing.update(ids)
        elif len(ids) > 1 and proposal.request.record is not False and proposal.place in self.returning:
            self._join(ids)

    def seat(self, proposal: Proposal, record: Record, block: int) -> None:
        for user_id in self._ids[proposal.place]:
            field = OWN if user_id == proposal.request.user_id else CARRIED
            self.seats.append(self._users.seat(user_id, field, record, block=block))

    def _join(self, ids: tuple[str, ...]) -> None:
        """Each id gets the earliest decision, and hears of the later ones, lest a reward count on both."""
        known = {user_id: self._records.get(user_id, []) for user_id in ids}
        earliest, *later = sorted({record for records in known.values() for record in records})
        later = later[-MOST_SUPERSEDED:]
        for user_id, records in known.items():
            if records[:1] != [earliest]:
                self.seats.append(self._users.seat(user_id, CARRIED, earliest))
            elif set(later) <= set(records):
                continue
            self.seats += self._users.superseded(user_id, later)
            self._changing.add(user_id)


def _ids(request: ChooseRequest) -> tuple[str, ...]:
    if request.user_id is None:
        return ()
    if request.previous_user_id is None or request.previous_user_id == request.user_id:
        return (request.user_id,)
    return request.user_id, request.previous_user_id
