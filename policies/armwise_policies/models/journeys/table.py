"""Sparse storage: columns of numbers under sorted integer keys."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from armwise_policies.arrays import Bools, Floats, Ints
from armwise_policies.codec import stored


@stored("journey_table")
@dataclass
class Table:
    keys: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """Replaced, never changed in place, so a snapshot may keep it."""
    columns: dict[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, name: str) -> Floats:
        """A column, which is all zero until something is added to it."""
        if name not in self.columns:
            self.columns[name] = np.zeros(len(self))
        return self.columns[name]

    def __setitem__(self, name: str, column: Floats) -> None:
        self.columns[name] = column

    def find(self, keys: Ints) -> Ints:
        """Each key's place, or -1."""
        if not len(self):
            return np.full(keys.shape, -1)
        place = self.keys[:-1].searchsorted(keys)
        return np.where(self.keys[place] == keys, place, -1)

    def admit(self, keys: Ints) -> Ints:
        """Each key's place, with a row of zeros for one that is new. Earlier places no longer hold."""
        place = self.find(keys)
        if not len(new := keys[place < 0]):
            return place
        merged = np.sort(np.concatenate([self.keys, np.unique(new)]), kind="stable")
        old = merged.searchsorted(self.keys)
        for name, column in self.columns.items():
            self.columns[name] = np.zeros(len(merged))
            self.columns[name][old] = column
        self.keys = merged
        return self.find(keys)

    def add(self, name: str, place: Ints, amounts: Floats | Ints) -> None:
        np.add.at(self[name], place, amounts)

    def keep(self, wanted: Bools) -> None:
        self.keys = self.keys[wanted]
        self.columns = {name: column[wanted] for name, column in self.columns.items()}

    def keep_highest(self, limit: int, rank: Floats | Ints) -> None:
        wanted = np.zeros(len(self), np.bool_)
        wanted[np.argpartition(rank, -limit)[-limit:]] = True
        self.keep(wanted)


def scrambled(keys: Ints, seed: int = 0) -> NDArray[np.int64]:
    """52 bits that look random, always the same for one key and seed: the mixer of SplitMix64."""
    bits = (keys.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> 31)) >> 12).view(np.int64)
