"""Finds the decision, and the slot in it, that each reward is for."""

from collections.abc import Sequence

import numpy as np

from armwise.engine.learning.mirror import View
from armwise.errors import Invalid
from armwise.messages import RewardRequest
from armwise.store.connection.link import Purpose
from armwise.store.entries import SLATE, Address, DecisionBlock
from armwise.store.shelf import Shelf
from armwise_policies.enrolment import enrol

_OFF_THE_RECORD = Address(0, 0, 0, 0, 0, flags=0)


class Targets:
    """Of one group of rewards. An id needs no look-up, unless its reward names an arm."""

    def __init__(self, shelf: Shelf, view: View, rng: np.random.Generator) -> None:
        self._shelf, self._view, self._rng = shelf, view, rng
        self.addresses: list[Address | None] = []
        """For each reward. None if there is no such decision or user."""
        self.superseded: list[tuple[int, Address]] = []
        """With a reward's place: each decision of its user that a login replaced by an earlier one."""
        self._shown: dict[Address, list[tuple[str, int]]] = {}

    async def find(self, requests: Sequence[RewardRequest]) -> None:
        read = self._view.ids.read
        self.addresses = [read(each.decision_id) if each.decision_id else None for each in requests]
        if users := {
            at: each.user_id for at, each in enumerate(requests) if each.user_id and not each.decision_id
        }:
            await self._find_users(users)
        if named := [
            at for at, each in zip(self.addresses, requests, strict=True) if each.arm and at and at.flags
        ]:
            await self._find_arms(named)

    def slot(self, address: Address, arm: str | None) -> tuple[Address, int]:
        """The address with the code of the rewarded arm, and that arm's slot."""
        if arm is None and address.flags & SLATE:
            raise Invalid("arm: a slate's reward must name the arm that earned it")
        if arm is None or address not in self._shown:  # If it is gone, the store will say how.
            return address, 0
        for slot, (arm_id, code) in enumerate(self._shown[address]):
            if arm_id == arm:
                return address._replace(arm=code), slot
        raise Invalid(f"arm: this decision did not show {arm!r}")

    async def _find_users(self, users: dict[int, str]) -> None:
        definition = self._view.definition
        stored = await self._shelf.users.find(users.values(), Purpose.REWARDS)
        for place, user_id in users.items():
            if records := stored.get(user_id):
                self.addresses[place] = records[0].address
                self.superseded += [(place, record.address) for record in records[1:]]
            elif (
                definition.pin
                or not enrol(user_id, definition.settings, definition.secret, self._rng).takes_part
            ):
                self.addresses[place] = _OFF_THE_RECORD

    async def _find_arms(self, addresses: Sequence[Address]) -> None:
        slates = [at for at in addresses if at.flags & SLATE]
        codes = await self._shelf.log.look_up(slates, DecisionBlock.slate, Purpose.REWARDS)
        codes |= {at: [at.arm] for at in addresses if not at.flags & SLATE}
        highest = [at._replace(arm=max(slate)) for at, slate in codes.items()]
        catalogs = await self._shelf.catalogs.covering(highest, Purpose.REWARDS)
        for at, slate in codes.items():
            if max(slate) < len(arms := catalogs[at.writer].arms):
                self._shown[at] = [(arms[code].id, code) for code in slate]
