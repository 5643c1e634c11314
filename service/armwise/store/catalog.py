"""Small codes for the arms, offers and states in one writer's decisions, which keep the log short.

Each writer has its own catalog, stored page by page with the decisions that first use it. So no worker
has to agree on a code with another, and a catalog goes when its last decision does.
"""

import asyncio
import time
from collections import UserList
from collections.abc import Iterable, MutableSequence
from typing import Any

import msgpack

from armwise.store.connection.link import Link, Purpose
from armwise.store.entries import Address, Offer
from armwise.store.keys import Keys
from armwise_policies.arms import Arm, as_arm, described

_KEPT_SECONDS, _KEPT_BYTES = 60, 2**23
_BYTES_AN_ENTRY = 50
"""What Python spends on an arm or an offer, beside its text."""


class Catalog:
    def __init__(self) -> None:
        self.revision = 0
        self.holdout = 0.0
        self.caps: dict[str, float] = {}
        self.compared: list[str] = []
        """The arms that its decisions' chances are about."""
        self.arms: MutableSequence[Arm] = []
        self.offers: list[Offer] = []
        self.states: list[str | None] = [None]
        self.pages = 0
        self._stored = (0, 0, 1)

    def unstored_page(self) -> bytes:
        """What has been added since `mark_stored`, or nothing."""
        if self.pages and self._stored == self._sizes():
            return b""
        arms, offers, states = self._stored
        header = None if self.pages else [self.revision, self.holdout, self.caps, self.compared]
        given = [arm.id if arm.bare else arm.description.encode() for arm in self.arms[arms:]]
        return msgpack.packb([header, given, self.offers[offers:], self.states[states:]])

    def mark_stored(self) -> None:
        self.pages, self._stored = self.pages + 1, self._sizes()

    def offered(self, offer: Offer | int) -> list[Arm]:
        """The arms of an entry in a block's `offers`."""
        return [self.arms[ord(code)] for code in (self.offers[offer] if isinstance(offer, int) else offer)]

    def _sizes(self) -> tuple[int, int, int]:
        return len(self.arms), len(self.offers), len(self.states)


class StoredArms(UserList[Any]):
    """Arms as they are stored, each read when it is asked for.

    An `Arm` takes ten times the room of its text, and a late reward needs one of a catalog's thousands.
    """

    def __getitem__(self, code: Any) -> Any:
        arm = super().__getitem__(code)
        return described(arm) if type(arm) is bytes else as_arm(arm) if type(arm) is str else arm


class _Copy(Catalog):
    def __init__(self) -> None:
        super().__init__()
        self.arms = StoredArms()
        self.size = 0
        """In bytes, roughly."""
        self.used = 0.0

    def add_page(self, page: bytes) -> None:
        header, arms, offers, states = msgpack.unpackb(page)
        if header:
            self.revision, self.holdout, self.caps, self.compared = header
        self.arms += arms
        self.offers += offers
        self.states += states
        self.size += len(page) + _BYTES_AN_ENTRY * (len(arms) + len(offers))
        self.mark_stored()


class Catalogs:
    """Copies of the catalogs that are in use. A catalog only grows, so a copy is never wrong, only short."""

    def __init__(self, link: Link, keys: Keys) -> None:
        self._link, self._keys = link, keys
        self._copies: dict[int, _Copy] = {}
        """The one that was last read comes last."""
        self.own: dict[int, Catalog] = {}
        """This worker's present writer, whose catalog needs no reading."""

    async def complete(
        self, writers: Iterable[int], purpose: Purpose = Purpose.BACKGROUND
    ) -> dict[int, Catalog]:
        """These writers' catalogs, with all that is stored by now."""
        wanted = set(writers)
        found = {writer: self.own[writer] for writer in wanted & self.own.keys()}
        if others := list(wanted - found.keys()):
            found |= zip(
                others, await asyncio.gather(*[self._read(each, purpose) for each in others]), strict=True
            )
            self.forget_unused()
        return found

    async def covering(self, addresses: Iterable[Address], purpose: Purpose) -> dict[int, Catalog]:
        """Catalogs that name these decisions' arms, read only where a copy is too short."""
        highest: dict[int, int] = {}
        for address in addresses:
            if address.arm >= highest.get(address.writer, 0):
                highest[address.writer] = address.arm
        copies = {writer: self._copies.get(writer) for writer in highest}
        found = {writer: copy for writer, copy in copies.items() if copy and highest[writer] < len(copy.arms)}
        return found | await self.complete(highest.keys() - found.keys(), purpose)

    def forget_unused(self) -> None:
        """Keep only the latest copies, as far as there is room."""
        room, since = _KEPT_BYTES, time.monotonic() - _KEPT_SECONDS
        for writer, copy in reversed(list(self._copies.items())):
            if room < 0 or copy.used < since:
                del self._copies[writer]
            room -= copy.size

    async def _read(self, writer: int, purpose: Purpose) -> Catalog:
        catalog = self._copies[writer] = self._copies.pop(writer, _Copy())
        catalog.used = time.monotonic()
        start = catalog.pages
        pages = await self._link.command("LRANGE", self._keys.catalog(writer), start, -1, purpose=purpose)
        for page in pages[catalog.pages - start :]:  # Another reader may have added some meanwhile.
            catalog.add_page(page)
        return catalog
