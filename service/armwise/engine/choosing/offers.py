"""Turns the arms and states that requests name into the codes of one writer's catalog."""

from collections.abc import Collection, Sequence

import numpy as np

from armwise.errors import Invalid
from armwise.store.catalog import Catalog
from armwise.store.entries import Offer
from armwise_policies.arms import Arm, as_arm, check_arms
from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.chances import pack_chances
from armwise_policies.fields import MAX_STATES
from armwise_policies.rules import Rules

_MAX_ARMS = 16_384
_MAX_BYTES = 2**22
_OFFERS_WATCHED = 256


def as_codes(offers: Sequence[Offer]) -> Ints:
    """(offers, k), for offers that all have k arms."""
    codes = np.frombuffer("".join(offers).encode("utf-16-le"), "<u2")
    return codes.reshape(len(offers), -1).astype(np.int64)


class Offers:
    def __init__(self, catalog: Catalog, rules: Rules) -> None:
        self.catalog, self._rules = catalog, rules
        self._bytes = 0
        self._codes: dict[str | Arm | None, str] = {arm.id: self._add(arm) for arm in rules.listed}
        """As in an `Offer`, by the arm as it was given."""
        self._listed = "".join(self._codes.values())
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
        if len({arm if isinstance(arm, str) else arm.id for arm in given}) == len(given):
            try:
                return "".join(map(self._codes.__getitem__, given))
            except KeyError:
                pass
        try:
            check_arms(list(map(as_arm, given)), binary=self._rules.binary)
        except ValueError as error:
            raise Invalid(str(error)) from None
        return "".join(map(self._code, given))

    def find(self, offer: Offer, arm_id: str | None) -> int | None:
        """The code under which this arm is in the offer, if it is."""
        if (code := self._codes.get(arm_id)) and code in offer:
            return ord(code)
        return next((each for each in map(ord, offer) if self.catalog.arms[each].id == arm_id), None)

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
        self._grow(200 + 2 * len(offer))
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

    def _code(self, given: str | Arm) -> str:
        if given not in self._codes:
            arm = self._completed(as_arm(given))
            self._codes[given] = self._add(arm)
            self._grow(len(arm.id) if arm.bare else 1_000 + 4 * len(arm.description))
        return self._codes[given]

    def _completed(self, arm: Arm) -> Arm:
        """What a request leaves out of a listed arm is as the settings have it."""
        if (code := self._codes.get(arm.id)) is None or code not in self._listed:
            return arm
        listed = self._rules.listed[ord(code)]
        return Arm(id=arm.id, prior=arm.prior or listed.prior, features=arm.features or listed.features)

    def _add(self, arm: Arm) -> str:
        self.catalog.arms.append(arm)
        return chr(len(self.catalog.arms) - 1)

    def _grow(self, size: int) -> None:
        self._bytes += size
        self.full = self._bytes > _MAX_BYTES or len(self.catalog.arms) > _MAX_ARMS
