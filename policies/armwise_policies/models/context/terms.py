"""Features without a schema, as terms: a 64-bit key and a number.

The upper half of a key is a checksum of the feature's name. The lower half is 0 for an amount, and for a
category or a tag a checksum of its text. Keys are the same in every process, and no text is kept.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self
from zlib import crc32

import numpy as np

from armwise_policies.arrays import Bools, Floats, Ints
from armwise_policies.codec import stored
from armwise_policies.fields import Features

SLOT = 0
"""The name under which a slate's slots are terms."""

_REMEMBERED = 16_384
_SLOT_GROUPS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 10, 13, 17, 24, 34])
"""The first slot of each group. Far down a page, neighbours share an effect."""


def name_of(keys: Ints) -> Ints:
    return keys >> 32


def is_amount(keys: Ints) -> Bools:
    return keys & 0xFFFFFFFF == 0


class _Keys(dict[str | tuple[str, object], int]):
    """By an amount's name, or by a name and a category. A plain lookup is quicker than `lru_cache`."""

    def __missing__(self, term: str | tuple[str, object]) -> int:
        if len(self) >= _REMEMBERED:
            self.clear()
        name, lower = (term, 0) if isinstance(term, str) else (term[0], crc32(repr(term[1]).encode()) | 1)
        self[term] = key = (crc32(name.encode()) >> 1 | 1) << 32 | lower
        return key


_keys = _Keys()


@stored("context.terms")
@dataclass(frozen=True)
class Terms:
    """The terms of several rows, one row after another."""

    lengths: Ints = field(default_factory=lambda: np.zeros(0, np.int16))
    keys: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    amounts: Floats = field(default_factory=lambda: np.zeros(0))
    """One for each key that `is_amount`."""

    @classmethod
    def of(cls, rows: Iterable[Features | None]) -> Self:
        ends, keys, amounts = [0], [], []
        for features in rows:
            for name, value in features.items() if features else ():
                if type(value) is float or type(value) is int:
                    amounts.append(value)
                    keys.append(_keys[name])
                elif type(value) is list:
                    keys += [_keys[name, tag] for tag in value]
                elif value is not None:
                    keys.append(_keys[name, value])
            ends.append(len(keys))
        bounds = np.array(ends)
        lengths = (bounds[1:] - bounds[:-1]).astype(np.int16)
        return cls(lengths, np.fromiter(keys, np.int64, len(keys)), np.fromiter(amounts, float, len(amounts)))

    def __len__(self) -> int:
        return len(self.lengths)

    def __add__(self, more: "Terms") -> "Terms":
        return Terms(*map(np.concatenate, zip(vars(self).values(), vars(more).values(), strict=True)))

    @property
    def rows(self) -> Ints:
        """The row of each term."""
        return np.arange(len(self)).repeat(self.lengths)

    @property
    def values(self) -> Floats:
        """The number of each term: its amount, or 1."""
        values = np.ones(len(self.keys))
        values[is_amount(self.keys)] = self.amounts
        return values

    def where(self, keep: Bools) -> "Terms":
        kept = keep.repeat(self.lengths)
        return Terms(self.lengths[keep], self.keys[kept], self.amounts[kept[is_amount(self.keys)]])

    def in_slots(self, slot: Ints) -> "Terms":
        """With a further term for each row that was not shown on top."""
        lower = slot > 0
        keys = _SLOT_GROUPS.searchsorted(slot[lower], side="right")
        ends = self.lengths.cumsum()[lower]
        return Terms(self.lengths + lower, np.insert(self.keys, ends, keys), self.amounts)
