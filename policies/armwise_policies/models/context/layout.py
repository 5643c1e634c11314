"""Which terms get a column of the regression, and how amounts are scaled."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from armwise_policies.arrays import Bools, Floats, Ints
from armwise_policies.codec import stored
from armwise_policies.models.context.terms import SLOT, Terms, is_amount, name_of

COLUMN = np.dtype(
    [
        ("key", np.int64),
        ("bend", np.bool_),  # One piece of a broken line through an amount's quantiles.
        ("low", np.float64),  # The column is (position from low to high, clipped − centre) · stretch.
        ("high", np.float64),
        ("centre", np.float64),
        ("stretch", np.float64),
        ("sample", np.float64),  # From how many values these four were taken.
        ("born", np.float64),  # Rows up to this time were pooled without the column.
        ("age", np.float64),  # Decisions since.
        ("share", np.float64),  # Of those, how many had the term,
        ("outside", np.float64),  # and how many had it below low or above high.
    ]
)
_FIELDS = COLUMN.names or ()

_QUANTILES = np.array([0.01, 0.25, 0.5, 0.75, 0.99])
_FEW_VALUES = 8
_LARGE_SAMPLE = 400
_RARE = 1 / 500
_ID_VALUES, _ID_SHARE = 100, 0.02
_BEND_WORTH = 0.02


def _column(**values: Any) -> tuple[Any, ...]:
    return tuple(({"high": 1, "stretch": 1} | values).get(name, 0) for name in _FIELDS)


@stored("context.layout")
@dataclass(frozen=True)
class Layout:
    """The first column is constant. A category has one more; an amount has a line and its bends."""

    packed: bytes = field(default_factory=lambda: np.array([_column(share=1)], COLUMN).tobytes())

    @cached_property
    def columns(self) -> Any:
        return np.frombuffer(self.packed, COLUMN)

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def slots(self) -> Bools:
        return (name_of(self.columns["key"]) == SLOT) & (self.columns["key"] != 0)

    @cached_property
    def groups(self) -> Ints:
        """Numbers the columns that are alike: a feature's categories, its line, or its bends."""
        key = self.columns["key"]
        return np.unique(name_of(key) * 4 + is_amount(key) * 2 + self.columns["bend"], return_inverse=True)[1]

    def matrix(self, terms: Terms) -> Floats:
        """(rows, columns). A missing feature is 0, which for an amount is its mean."""
        low, high, centre, stretch = self._scaling
        values = self._values(terms)
        np.minimum(np.maximum(values, low, out=values), high, out=values)
        values -= low
        values /= high - low
        values -= centre
        values *= stretch
        matrix = values.astype(np.float32)
        matrix[np.isnan(matrix)] = 0
        return matrix

    def revised(
        self, terms: Terms, counts: Floats, *, added: float, width: int, born: float = -np.inf, least: int = 2
    ) -> tuple["Layout", Ints]:
        """The layout that suits recent rows, and which of the present columns come first in it.

        `counts` says for how many decisions each row stands, and `added` how many of those are new.
        A category needs `least` of them.
        """
        columns, stale = self._observed(terms, counts, added)
        kept = np.flatnonzero(~stale & (columns["share"] >= _RARE / 4))
        worth = 2 * _worth(columns[kept])  # Doubled, so that two terms do not take turns.
        room = width - int(np.count_nonzero(worth >= 1))
        new = _newcomers(terms, counts, columns["key"][kept], columns[stale], least, room)
        new["born"], new["age"] = born, counts.sum()
        chosen = np.sort(np.argsort(-np.concatenate([worth, _worth(new)]), kind="stable")[:width])
        revised = np.concatenate([columns[kept], new])[chosen]
        return Layout(revised.tobytes()), kept[chosen[chosen < len(kept)]]

    def narrowed(self, width: int) -> tuple["Layout", Ints]:
        """With only the commonest columns, and which those are."""
        kept = np.sort(np.argsort(-_worth(self.columns), kind="stable")[:width])
        return Layout(self.columns[kept].tobytes()), kept

    @cached_property
    def _scaling(self) -> list[Floats]:
        return [self.columns[name].copy() for name in ("low", "high", "centre", "stretch")]

    @cached_property
    def _keys(self) -> tuple[Ints, Ints]:
        return np.unique(self.columns["key"], return_inverse=True)

    def _values(self, terms: Terms) -> Floats:
        """(rows, columns): the raw value behind each column, or NaN."""
        keys, key_of_column = self._keys
        place = keys.searchsorted(terms.keys, side="right") - 1
        table = np.full((len(terms), len(keys)), np.nan)
        table[terms.rows, place * (keys[place] == terms.keys)] = terms.values
        table[:, 0] = 1  # Also covers the terms that have no column.
        return table.take(key_of_column, axis=1)

    def _observed(self, terms: Terms, counts: Floats, added: float) -> tuple[Any, Bools]:
        """The columns with their running shares brought up to date, and those whose scale is out of date."""
        columns, values = self.columns.copy(), self._values(terms)
        present = ~np.isnan(values)
        outside = (values < columns["low"]) | (values > columns["high"])
        columns["age"] += added
        for name, rows in ("share", present), ("outside", outside):
            columns[name] += (counts @ rows / counts.sum() - columns[name]) * added / columns["age"]
        hasty = (columns["sample"] < _LARGE_SAMPLE) & (present.sum(axis=0) >= 2 * columns["sample"])
        drifted = columns["outside"] > 0.3 * columns["share"]
        lines = is_amount(columns["key"]) & ~columns["bend"] & (columns["key"] != 0)
        return columns, np.isin(columns["key"], columns["key"][lines & (hasty | drifted)])


def _worth(columns: Any) -> Floats:
    worth = np.where(columns["bend"], _BEND_WORTH, 1) * columns["share"]
    return np.where(name_of(columns["key"]) == SLOT, worth + 2, worth)


def _newcomers(terms: Terms, counts: Floats, known: Ints, stale: Any, least: int, room: int) -> Any:
    """Columns for the terms that have none and are common enough."""
    unknown = ~np.isin(terms.keys, known, kind="sort")
    keys, place = np.unique(terms.keys[unknown], return_inverse=True)
    times = np.bincount(place, counts.repeat(terms.lengths)[unknown], len(keys))
    share = np.minimum(times / counts.sum(), 1)
    _, name, values_of_name = np.unique(name_of(keys), return_inverse=True, return_counts=True)
    common = (times >= least) & (share >= np.where(values_of_name[name] > _ID_VALUES, _ID_SHARE, _RARE))

    values = terms.values[unknown]
    lowest, highest = np.full(len(keys), np.inf), np.full(len(keys), -np.inf)
    np.minimum.at(lowest, place, values)
    np.maximum.at(highest, place, values)
    varies = (lowest < highest) | np.isin(keys, stale["key"])
    new = [_column(key=keys[i], share=share[i]) for i in np.flatnonzero(common & ~is_amount(keys))]
    for i in np.flatnonzero(common & varies & is_amount(keys))[: max(room, 0)]:
        new += _amount_columns(keys[i], share[i], values[place == i], stale[stale["key"] == keys[i]])
    return np.array(new, COLUMN)


def _amount_columns(key: int, share: float, values: Floats, earlier: Any) -> list[tuple[Any, ...]]:
    sample = len(values)
    if (
        len(earlier) and earlier["sample"][0] >= _LARGE_SAMPLE
    ):  # Recent rows may all be from one hour of the day.
        values = np.append(values, np.linspace(earlier["low"].min(), earlier["high"].max(), sample))
    knots = np.unique(values)
    if len(knots) > _FEW_VALUES:
        quantiles = np.unique(np.quantile(values, _QUANTILES))
        knots = quantiles if len(quantiles) > 1 else knots[[0, -1]]
    pieces = [(knots[0], knots[-1])] * (len(knots) > 1) + list(pairwise(knots)) * (len(knots) > 2)
    columns = []
    for bend, (low, high) in enumerate(pieces):
        position = (values.clip(low, high) - low) / (high - low)
        scaling = {"low": low, "high": high, "centre": position.mean()}
        stretch = 1 if bend else 1 / max(position.std(), 0.1)
        columns.append(
            _column(key=key, share=share, bend=bend > 0, sample=sample, stretch=stretch, **scaling)
        )
    return columns
