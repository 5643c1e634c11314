"""Turns the arms and states that requests name into the codes of one writer's catalog."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from armwise.errors import Invalid
from armwise.store.catalog import Catalog, bare_arm
from armwise_policies.arms import Arm, check_arms
from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.chances import pack_chances
from armwise_policies.fields import MAX_STATES
from armwise_policies.rules import Rules

Offer = tuple[int, ...]
"""The codes of a request's eligible arms."""

_MAX_ARMS = 16_384
_MAX_BYTES = 2**22
_OFFERS_WATCHED = 256


class Offers:
    def __init__(self, catalog: Catalog, rules: Rules) -> None:
        self.catalog, self._rules = catalog, rules
        self._bytes = 0
        self._codes: dict[Any, int] = {}
        """By the id for a bare or a listed arm, and by its description otherwise."""
        for arm in rules.listed:
            self._codes[arm.id] = self._add(arm)
        self._listed = tuple(range(len(rules.listed)))
        self._offer_codes: dict[Offer, int] = {}
        self._seen_once = {self._listed}
        self._state_codes: dict[str, int] = {}
        self._columns: Ints = np.zeros(0, np.int64)
        self._last_chances: tuple[Floats | None, list[bytes]] = None, []
        self.no_chances = bytes(len(rules.compared))
        self.full = False
        """It is time for a new writer, so that the old catalog can go with its decisions."""

    def offer(self, given: Sequence[str | Arm] | None) -> Offer:
        if given is None:
            if not self._listed:
                raise Invalid("arms: the experiment lists none, so each request must name its own")
            return self._listed
        try:  # Nearly always they are bare ids that have been seen before.
            offer = tuple(map(self._codes.__getitem__, given))
            if len(set(offer)) == len(offer):
                return offer
        except (KeyError, TypeError):
            pass
        arms = [bare_arm(arm) if isinstance(arm, str) else arm for arm in given]
        try:
            check_arms(arms, binary=self._rules.binary)
        except ValueError as error:
            raise Invalid(str(error)) from None
        return tuple(map(self._code, arms))

    def find(self, offer: Offer, arm_id: str | None) -> int | None:
        """The code under which this arm is in the offer, if it is."""
        if (code := self._codes.get(arm_id)) in offer:
            return code
        return next((code for code in offer if self.catalog.arms[code].id == arm_id), None)

    def state(self, name: str, known: Collection[str]) -> int:
        if name not in self._state_codes:
            if name not in known and len({*known, *self._state_codes}) >= MAX_STATES:
                raise Invalid(f"state: an experiment has at most {MAX_STATES} states; use coarser ones")
            self._state_codes[name] = len(self.catalog.states)
            self.catalog.states.append(name)
        return self._state_codes[name]

    def stored(self, offer: Offer) -> int | Offer:
        """How the log holds an offer: by a code of its own once it has come twice."""
        if (code := self._offer_codes.get(offer)) is not None:
            return code
        if offer not in self._seen_once:
            if len(self._seen_once) >= _OFFERS_WATCHED:
                self._seen_once = {self._listed}
            self._seen_once.add(offer)
            return offer
        code = self._offer_codes[offer] = len(self.catalog.offers)
        self.catalog.offers.append(offer)
        self._grow(200 + 16 * len(offer))
        return code

    def chances(self, offers: Ints, first_slot: Floats) -> list[bytes]:
        """For each row of probabilities, those of the compared arms as the log holds them."""
        width = len(self.no_chances)
        if not width:
            return [b""]
        if first_slot is not self._last_chances[0]:
            table = np.zeros((len(first_slot), 1 + width), np.uint8)
            table[np.arange(len(table))[:, None], self._column_of_each()[offers]] = pack_chances(first_slot)
            raw = table[:, 1:].tobytes()
            self._last_chances = first_slot, [raw[at : at + width] for at in range(0, len(raw), width)]
        return self._last_chances[1]

    def _column_of_each(self) -> Ints:
        """By code: 1 + the arm's place among the compared ones, or 0."""
        known, compared = len(self._columns), self._rules.compared
        if known < len(self.catalog.arms):
            self._columns = grown(self._columns, len(self.catalog.arms))
            new = self.catalog.arms[known:]
            self._columns[known:] = [1 + compared.index(arm.id) if arm.id in compared else 0 for arm in new]
        return self._columns

    def _code(self, arm: Arm) -> int:
        if not arm.bare and (code := self._codes.get(arm.id, len(self._listed))) < len(self._listed):
            listed = self._rules.listed[code]  # What a request leaves out is as the settings have it.
            arm = Arm(id=arm.id, prior=arm.prior or listed.prior, features=arm.features or listed.features)
        key = arm.id if arm.bare else (arm.id, arm.prior, repr(arm.features))
        if key not in self._codes:
            self._codes[key] = self._add(arm)
            self._grow(len(arm.id) if arm.bare else 500 + 4 * len(str(key)))
        return self._codes[key]

    def _add(self, arm: Arm) -> int:
        self.catalog.arms.append(arm)
        return len(self.catalog.arms) - 1

    def _grow(self, size: int) -> None:
        self._bytes += size
        self.full = self._bytes > _MAX_BYTES or len(self.catalog.arms) > _MAX_ARMS
