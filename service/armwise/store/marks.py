"""Each decision's rewards, which is what makes a reward count once and tells a decision's total.

A run of 64 decisions shares a hash, small enough for Redis to keep packed. With P the decision's place in
its run plus 64 for each slot before its own, and M its metric ("P:M", or just "P" for the reward itself):

    P:M             0 or 1 if binary; "total count" if numeric
    #P:M/reward_id  the value of one numeric reward
    P:>             the key of a journey's next decision, or -1 if it ended
"""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2s
from typing import Any, NamedTuple

from armwise.store.connection.link import Link, Purpose
from armwise.store.definitions import Stale
from armwise.store.entries import ADDRESS, STEP, Address, DecisionBlock, RewardBlock
from armwise.store.keys import Keys

RUN = 64
_RUNS_PER_CALL = 500
_OUTCOMES = {ord(name[0]): name for name in ("accepted", "duplicate", "conflict", "expired", "unknown")}


class Mark(NamedTuple):
    """A reward, or a journey's step, on its way to the store."""

    address: Address
    slot: int
    metric: str
    value: Any
    """As in `RewardBlock.values`."""
    reward_id: str | None = None
    """None unless rewards add up; then "" if the caller gave none."""


class Earned(NamedTuple):
    """What one slot of one decision has been given for one metric."""

    writer: int
    number: int
    slot: int
    metric: str
    total: float
    """For a `STEP`, the next decision's key."""
    rewards: int


class Run(NamedTuple):
    """One hash as it was read."""

    writer: int
    run: int
    flat: list[bytes]


def runs_in(blocks: Iterable[DecisionBlock]) -> set[tuple[int, int]]:
    """The (writer, run) of each hash that these decisions' marks go to."""
    return {
        (block.writer, run)
        for block in blocks
        for run in range(block.first // RUN, (block.first + block.size - 1) // RUN + 1)
    }


class Marks:
    def __init__(self, link: Link, keys: Keys) -> None:
        self._link, self._keys = link, keys

    async def write(self, version: str | None, marks: Sequence[Mark], purpose: Purpose) -> list[str]:
        """Returns each outcome; accepted marks are in the log. A version of None suits any settings."""
        places: dict[tuple[int, int], int] = {}
        rows = []
        for (tick, writer, number, _, _, _), slot, metric, value, reward_id in marks:
            key = places.setdefault((writer, number // RUN), len(places) + 4)
            field = _field(number, slot, metric)
            if reward_id is not None:
                text, receipt = repr(value + 0.0), _receipt(field, reward_id)
            else:
                text, receipt = str(value[0]) if metric == STEP else "1" if value else "0", ""
            rows.append((key, field, text, receipt, tick, writer, number))
        block = RewardBlock(
            addresses=b"".join([ADDRESS.pack(*mark.address) for mark in marks]),
            slots=[mark.slot for mark in marks],
            metrics=[mark.metric for mark in marks],
            values=[mark.value for mark in marks],
            adds_up=[mark.reward_id is not None for mark in marks],
        )
        keys = [
            self._keys.meta,
            self._keys.log,
            self._keys.writers,
            *[self._keys.marks(*run) for run in places],
        ]
        named = {"version": version or "", "marks": rows}
        letters = await self._link.run("mark", keys, named, block.pack(), purpose=purpose)
        if letters == b"stale":
            raise Stale
        return [_OUTCOMES[letter] for letter in letters]

    async def counted(self, marks: Sequence[Mark]) -> list[bool]:
        """Whether each of these rewards has been counted."""
        keys = [self._keys.marks(mark.address.writer, mark.address.number // RUN) for mark in marks]
        fields = []
        for address, slot, metric, _, reward_id in marks:
            field = _field(address.number, slot, metric)
            fields.append([field if reward_id is None else _receipt(field, reward_id)])
        named = {"fields": fields}
        found = await self._link.run("read_fields", [self._keys.meta, *keys], named, purpose=Purpose.REWARDS)
        return [value not in (None, b"0") for (value,) in found]

    async def count_unknown(self, count: int) -> None:
        """Note rewards that matched no decision before they reached a mark, for the results' warnings."""
        await self._link.run("count_unknown", [self._keys.meta], {"count": count})

    async def read(self, runs: Iterable[tuple[int, int]]) -> list[Run]:
        """The hashes of these (writer, run) pairs, for `earnings` to make sense of."""
        wanted, hashes = list(set(runs)), []
        for start in range(0, len(wanted), _RUNS_PER_CALL):
            keys = [self._keys.marks(*run) for run in wanted[start : start + _RUNS_PER_CALL]]
            hashes += await self._link.run("read_hashes", [self._keys.meta, *keys], {})
        return [Run(*run, flat) for run, flat in zip(wanted, hashes, strict=True) if flat]

    async def read_first_slots(self, addresses: Sequence[Address], metrics: Sequence[str]) -> list[Earned]:
        """What decisions that are scattered over many runs have earned."""
        keys = [self._keys.marks(at.writer, at.number // RUN) for at in addresses]
        fields = [[_field(at.number, 0, metric) for metric in metrics] for at in addresses]
        found = await self._link.run("read_fields", [self._keys.meta, *keys], {"fields": fields})
        return [
            Earned(at.writer, at.number, 0, metric, *_amount(value))
            for at, values in zip(addresses, found, strict=True)
            for metric, value in zip(metrics, values, strict=True)
            if value
        ]


def earnings(runs: Iterable[Run]) -> Iterator[Earned]:
    for writer, run, flat in runs:
        for field, value in zip(flat[::2], flat[1::2], strict=True):
            if not field.startswith(b"#"):
                place, _, metric = field.partition(b":")
                slot, offset = divmod(int(place), RUN)
                yield Earned(writer, run * RUN + offset, slot, metric.decode(), *_amount(value))


def _field(number: int, slot: int, metric: str) -> str:
    place = number % RUN + slot * RUN
    return f"{place}:{metric}" if metric else str(place)


def _amount(value: bytes) -> tuple[float, int]:
    total, _, count = value.partition(b" ")
    return (float(total), int(count)) if count else (int(total), int(total != b"0"))


def _receipt(field: str, reward_id: str) -> str:
    short = reward_id if len(reward_id) < 24 else blake2s(reward_id.encode(), digest_size=12).hexdigest()
    return f"#{field}/{short}"
