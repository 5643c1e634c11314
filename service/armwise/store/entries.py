"""The two kinds of log entry, both MessagePack in columns, and the address of a decision.

A decision is known by its writer and its number there, and lies in the block at its tick. Arms, offers
and states are codes from that writer's catalog.
"""

from collections.abc import Sequence
from struct import Struct
from typing import Any, NamedTuple

import msgpack
import numpy as np

from armwise.store.user_ids import compact

Offer = str
"""A request's eligible arms: a character for each, whose code point is the arm's code.

A string is joined, hashed, searched and stored in one step, where a tuple takes a step for each arm.
"""

TICKS = 1_000_000
"""To a second."""
BLOCK_SIZE = 128
"""A block is read whole to find one decision, so it is kept short."""

RECORDED, HOLDOUT, COULD_BE_HELD_OUT, SLATE = 1, 2, 4, 8
"""The flags of a decision."""

STEP = ">"
"""In place of a metric's name, for where a journey went next."""


class Address(NamedTuple):
    """Where a decision is, and all about it that a reward needs. A decision id is its signed address."""

    tick: int
    writer: int
    number: int
    arm: int
    state: int
    flags: int


ADDRESS = Struct(">QIIHHB")
ADDRESSES = np.dtype(list(zip(Address._fields, (">i8", ">u4", ">u4", ">u2", ">u2", "u1"), strict=True)))
ARM_CODE = np.dtype("<u2")
PROBABILITY = np.dtype("<f8")

_FIRST_COLUMN = 5
_USUAL = (0, b"", None, RECORDED, 1, 0, b"")
"""The value of each column of a `DecisionBlock` that is left out."""
_pack = msgpack.Packer().pack


def decision_key(writer: Any, number: Any) -> Any:
    """One 63-bit number for a decision, or a column of them."""
    return writer << 32 | number


class DecisionBlock(NamedTuple):
    """Consecutive decisions of one writer. From `offers` on, each column has a value for each decision.

    When packed, a column whose values are all alike is just that value, and the last columns are left out
    if theirs are the usual ones. That keeps a decision that is written alone small.
    """

    writer: int
    first: int
    size: int
    arms: bytes
    """An `ARM_CODE` for each slot of each decision."""
    probabilities: bytes
    """A `PROBABILITY` for each of those."""
    offers: Sequence[Offer | int]
    """The offer, or its code if it recurs."""
    chances: Sequence[bytes]
    users: Sequence[Any]
    """Ids or None. They are unpacked as they were stored; see user_ids.py."""
    flags: Sequence[int]
    slots: Sequence[int]
    states: Sequence[int]
    contexts: Sequence[bytes]
    """JSON or nothing, so that only those are read that are needed."""

    def pack(self) -> bytes:
        users = list(map(compact, self.users)) if any(self.users) else self.users
        whole = self.offers, self.chances, users, self.flags, self.slots, self.states, self.contexts
        columns: list[Any] = [each[0] if each.count(each[0]) == len(each) else each for each in whole]
        while columns and columns[-1] == _USUAL[len(columns) - 1]:
            columns.pop()
        return _pack([*self[:_FIRST_COLUMN], *columns])

    @classmethod
    def unpack(cls, payload: bytes) -> "DecisionBlock":
        fields = msgpack.unpackb(payload)
        head, columns = fields[:_FIRST_COLUMN], fields[_FIRST_COLUMN:]
        columns += _USUAL[len(columns) :]
        return cls._make(head + [each if type(each) is list else [each] * head[2] for each in columns])

    def slate(self, place: int) -> list[int]:
        """The arm codes of one decision, by slot."""
        start = sum(self.slots[:place])
        return np.frombuffer(self.arms, ARM_CODE)[start : start + self.slots[place]].tolist()

    def context(self, place: int) -> bytes:
        return self.contexts[place]


class RewardBlock(NamedTuple):
    """Rewards as they were sent. The entry's further fields say which were accepted; see lua/mark.lua."""

    addresses: bytes
    """Packed one after another. For a slate, `arm` is that of the rewarded slot."""
    slots: list[int]
    metrics: list[str]
    values: list[Any]
    """A number, or for a `STEP` the next decision's [key, state, arm id]."""
    adds_up: list[bool]

    def pack(self) -> bytes:
        return _pack(self)

    @classmethod
    def unpack(cls, payload: bytes) -> "RewardBlock":
        return cls(*msgpack.unpackb(payload))
