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


def decision_key(writer: Any, number: Any) -> Any:
    """One 63-bit number for a decision, or a column of them."""
    return writer << 32 | number


class DecisionBlock(NamedTuple):
    """Consecutive decisions of one writer. When packed, a list whose values are all alike holds just one."""

    writer: int
    first: int
    size: int
    arms: bytes
    """An `ARM_CODE` for each slot of each decision."""
    probabilities: bytes
    """A `PROBABILITY` for each of those."""
    contexts: Sequence[dict[str, Any] | None]
    slots: Sequence[int]
    flags: Sequence[int]
    offers: Sequence[int | Sequence[int]]
    """The code of an offer, or the codes of its arms."""
    chances: Sequence[bytes]
    states: Sequence[int]
    users: Sequence[Any]
    """Ids or None. They are unpacked as they were stored; see user_ids.py."""

    def pack(self) -> bytes:
        contexts = self.contexts if any(self.contexts) else [None]  # Not by ==, to which true is 1.
        rest: Any = [*self[6:-1], list(map(compact, self.users)) if any(self.users) else self.users]
        rest = [each[:1] if each.count(each[0]) == len(each) else each for each in rest]
        return msgpack.packb([*self[:5], contexts, *rest])

    @classmethod
    def unpack(cls, payload: bytes) -> "DecisionBlock":
        fields = msgpack.unpackb(payload)
        return cls._make(fields[:5] + [each * fields[2] if len(each) == 1 else each for each in fields[5:]])

    def slate(self, number: int) -> list[int]:
        """The arm codes of one decision, by slot."""
        start = sum(self.slots[: number - self.first])
        return np.frombuffer(self.arms, ARM_CODE)[start : start + self.slots[number - self.first]].tolist()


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
        return msgpack.packb(self)

    @classmethod
    def unpack(cls, payload: bytes) -> "RewardBlock":
        return cls(*msgpack.unpackb(payload))
