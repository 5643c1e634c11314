"""A sticky experiment's users, spread over many small hashes, which Redis keeps packed.

    u<id>   the address and the probability of the user's own first decision; never changes
    a<id>   the same, carried over from another id at a login
    N<id>   the same of decisions that logins superseded, which may have had this user's rewards; N is a
            byte that numbers their pages from 0

The earliest decision holds.
"""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from struct import Struct
from typing import NamedTuple
from zlib import crc32

from armwise.store.connection.link import Link, Purpose
from armwise.store.entries import ADDRESS, Address
from armwise.store.keys import Keys
from armwise.store.user_ids import compact, spelt_out

BUCKETS = 16_384
OWN, CARRIED = b"u", b"a"
MOST_SUPERSEDED = 64
_RECORDS_PER_PAGE = 2
"""With more in one value, Redis would no longer keep the hash packed."""
_LONGEST_PLAIN_ID = 40
_DIGEST, _COMPACT = b"\xff", b"\xfe"
"""Neither can start UTF-8 text."""
_RECORD = Struct(ADDRESS.format + "d")
_TICK_BYTES = 8


class Record(NamedTuple):
    address: Address
    probability: float


class Seat(NamedTuple):
    """A record on its way to the store."""

    key: str
    field: bytes
    block: int
    """The new block with its decision, from 1, whose tick Redis puts in front. 0 for an old decision."""
    record: bytes


class Users:
    def __init__(self, link: Link, keys: Keys) -> None:
        self._link, self._keys = link, keys

    def seat(self, user_id: str, field: bytes, *records: Record, block: int = 0) -> Seat:
        stored = _stored_id(user_id)
        packed = b"".join([_RECORD.pack(*address, probability) for address, probability in records])
        return Seat(self._key(stored), field + stored, block, packed[_TICK_BYTES if block else 0 :])

    def superseded(self, user_id: str, records: Sequence[Record]) -> list[Seat]:
        starts = range(0, len(records), _RECORDS_PER_PAGE)
        return [
            self.seat(user_id, bytes([page]), *records[start : start + _RECORDS_PER_PAGE])
            for page, start in enumerate(starts)
        ]

    async def find(self, user_ids: Iterable[str], purpose: Purpose) -> dict[str, list[Record]]:
        """The records of those who have any. The first holds; any others were superseded at a login."""
        wanted = list(set(user_ids))
        if not wanted:
            return {}
        stored = [_stored_id(user_id) for user_id in wanted]
        keys = [self._keys.meta, *map(self._key, stored)]
        found = await self._link.run("read_users", keys, {}, *stored, purpose=purpose)
        return {user_id: _unpack(packed) for user_id, packed in zip(wanted, found, strict=True) if packed}

    async def counted(self, buckets: range) -> list[list[tuple[str, Record]]]:
        """For each bucket, the users who have a decision of their own, by id."""
        hashes = await self._link.run("read_hashes", [self._keys.meta, *map(self._keys.users, buckets)], {})
        return [
            sorted(
                (_shown_id(field[1:]), _unpack(record)[0])
                for field, record in zip(flat[::2], flat[1::2], strict=True)
                if field.startswith(OWN)
            )
            for flat in hashes
        ]

    def _key(self, stored_id: bytes) -> str:
        return self._keys.users(crc32(stored_id) % BUCKETS)


def _stored_id(user_id: str) -> bytes:
    if isinstance(short := compact(user_id), bytes):
        return _COMPACT + short
    plain = user_id.encode()
    return plain if len(plain) <= _LONGEST_PLAIN_ID else _DIGEST + sha256(plain).digest()[:16]


def _shown_id(stored: bytes) -> str:
    if stored.startswith(_COMPACT):
        return str(spelt_out(stored[1:]))
    return f"sha256:{stored[1:].hex()}" if stored.startswith(_DIGEST) else stored.decode()


def _unpack(packed: bytes) -> list[Record]:
    """Earliest first."""
    return [Record(Address._make(each[:-1]), each[-1]) for each in sorted(_RECORD.iter_unpack(packed))]
