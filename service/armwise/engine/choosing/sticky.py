"""A user's first decision: finding it, carrying it over a login, and seating a new one."""

from collections.abc import Mapping
from typing import NamedTuple

from armwise.engine.choosing.proposal import Proposal
from armwise.messages import ChooseRequest
from armwise.store.connection.link import Purpose
from armwise.store.shelf import Shelf
from armwise.store.users import Record, Seat


class Returning(NamedTuple):
    record: Record
    arm: str


class Seating:
    """The users of one group of requests, each of which is known by its place in the group."""

    def __init__(self, shelf: Shelf, requests: Mapping[int, ChooseRequest]) -> None:
        self._users, self._catalogs = shelf.users, shelf.catalogs
        self._ids = {place: _ids(request) for place, request in requests.items()}
        self._records: dict[str, Record] = {}
        self._changing: set[str] = set()
        self.returning: dict[int, Returning] = {}
        self.seats: list[Seat] = []

    async def look_up(self) -> None:
        everyone = [user_id for ids in self._ids.values() for user_id in ids]
        stored = await self._users.find(everyone, Purpose.DECISIONS)
        records = self._records = {user_id: each[0] for user_id, each in stored.items()}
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
        """Note whom a proposal will seat, and carry a returning user's record over to their other id."""
        ids = self._ids[proposal.place]
        if proposal.flags:
            self._changing.update(ids)
        elif len(ids) > 1 and proposal.request.record is not False and proposal.place in self.returning:
            record = self.returning[proposal.place].record
            behind = [user_id for user_id in ids if self._records.get(user_id) != record]
            self._changing.update(behind)
            self.seats += [self._users.seat(user_id, record, own=False) for user_id in behind]

    def seat(self, proposal: Proposal, record: Record, block: int) -> None:
        for user_id in self._ids[proposal.place]:
            own = user_id == proposal.request.user_id
            self.seats.append(self._users.seat(user_id, record, own=own, block=block))


def _ids(request: ChooseRequest) -> tuple[str, ...]:
    if request.user_id is None:
        return ()
    if request.previous_user_id is None or request.previous_user_id == request.user_id:
        return (request.user_id,)
    return request.user_id, request.previous_user_id
