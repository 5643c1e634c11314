"""Small codes for the arms, offers and states in one writer's decisions, which keep the log short.

Each writer has its own catalog, stored page by page with the decisions that first use it. So no worker
has to agree on a code with another, and a catalog goes when its last decision does.
"""

import asyncio
import time
from collections.abc import Iterable

import msgpack

from armwise.store.connection.link import Link, Purpose
from armwise.store.entries import Address, Offer
from armwise.store.keys import Keys
from armwise_policies.arms import Arm, as_arm, described

_KEPT_SECONDS = 60


class Catalog:
    def __init__(self) -> None:
        self.revision = 0
        self.holdout = 0.0
        self.caps: dict[str, float] = {}
        self.compared: list[str] = []
        """The arms that its decisions' chances are about."""
        self.arms: list[Arm] = []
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

    def add_page(self, page: bytes) -> None:
        header, arms, offers, states = msgpack.unpackb(page)
        if header:
            self.revision, self.holdout, self.caps, self.compared = header
        self.arms += [as_arm(arm) if isinstance(arm, str) else described(arm) for arm in arms]
        self.offers += offers
        self.states += states
        self.mark_stored()

    def offered(self, offer: Offer | int) -> list[Arm]:
        """The arms of an entry in a block's `offers`."""
        return [self.arms[ord(code)] for code in (self.offers[offer] if isinstance(offer, int) else offer)]

    def _sizes(self) -> tuple[int, int, int]:
        return len(self.arms), len(self.offers), len(self.states)


class Catalogs:
    """Copies of the catalogs that are in use. A catalog only grows, so a copy is never wrong, only short."""

    def __init__(self, link: Link, keys: Keys) -> None:
        self._link, self._keys = link, keys
        self._copies: dict[int, Catalog] = {}
        self._used: dict[int, float] = {}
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
        for writer in [
            writer for writer, used in self._used.items() if used < time.monotonic() - _KEPT_SECONDS
        ]:
            del self._copies[writer], self._used[writer]

    async def _read(self, writer: int, purpose: Purpose) -> Catalog:
        catalog = self._copies.setdefault(writer, Catalog())
        self._used[writer] = time.monotonic()
        start = catalog.pages
        pages = await self._link.command("LRANGE", self._keys.catalog(writer), start, -1, purpose=purpose)
        for page in pages[catalog.pages - start :]:  # Another reader may have added some meanwhile.
            catalog.add_page(page)
        return catalog
