"""A user's file as columns, and what a column may hold: text, numbers, times or features.

Cells stay text until a caller says what a column holds, so an id such as 007 is never taken for a number.
Columns are found whatever their case and spacing. Every error names the line, the value and the fix.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from armwise_lab.errors import LabError
from armwise_lab.tables.cells import MISSING, as_numbers, as_times, count_as_time
from armwise_policies.arrays import Bools, Floats
from armwise_policies.fields import MAX_MAGNITUDE

LINE = "line of the file"
"""The column in which a reader numbers its rows."""
_STRAY_SHARE = 0.05
_STRAY_WORDS, _MANY_AMOUNTS = 3, 20
_PLAIN_NUMBERS = "write numbers like 1234.5, in a file separated by commas"


@dataclass
class Table:
    path: Path
    cells: pl.DataFrame
    """Text without outer spaces, or null for an empty cell."""
    lines: pl.Series
    """The line of the file on which each row starts."""
    separator: str | None = None
    """Of a CSV file."""

    def __len__(self) -> int:
        return self.cells.height

    @property
    def columns(self) -> list[str]:
        return self.cells.columns

    def where(self, keep: Bools) -> "Table":
        return replace(self, cells=self.cells.filter(keep), lines=self.lines.filter(keep))

    def find(self, *names: str) -> str | None:
        """The file's spelling of the first of these names that it has."""
        for name in names:
            matches = [column for column in self.columns if plain(column) == plain(name)]
            if matches:
                return name if name in matches else matches[0]
        return None

    def column(self, *names: str) -> str:
        """As `find`, for a column that must be there."""
        if found := self.find(*names):
            return found
        wanted, known = " or ".join(map(repr, names)), ", ".join(self.columns[:30])
        raise LabError(f"{self.path}: there is no column {wanted}. Its columns are: {known}")

    def error(self, row: int, name: str, problem: str) -> LabError:
        """An error about one cell. `problem` carries on from its value: "is negative; write ..."."""
        column = self.column(name)
        value = self.cells[int(row), column]
        shown = "an empty cell" if value is None else repr(value[:80])
        return LabError(f"{self.path}, line {self.lines[int(row)]}, column {column!r}: {shown} {problem}")

    def refuse(self, wrong: pl.Series, name: str, problem: str) -> None:
        """Raise `error` for the first row that is wrong, if any."""
        if wrong.any():
            raise self.error(wrong.arg_true()[0], name, problem)

    def text(self, name: str) -> pl.Series:
        """A column in which no cell may be empty."""
        text = self.cells[self.column(name)]
        self.refuse(text.is_null(), name, "is not allowed; fill it in or delete the row")
        return text

    def numbers(
        self, name: str, *, low: float = -MAX_MAGNITUDE, high: float = MAX_MAGNITUDE, whole: bool = False
    ) -> Floats:
        """A column of numbers from `low` to `high`. True and false are 1 and 0, and 5% is 0.05."""
        text = self.text(name)
        if text[0] in ("t", "f"):  # As PostgreSQL writes them.
            text = text.replace({"t": "1", "f": "0"})
        readings = []
        for decimal in self._decimal_marks:
            values = as_numbers(text, decimal)
            fits = values.is_between(low, high) & (values == values.round() if whole else True)
            readings.append(values.set(~fits.fill_null(False), None))
        bounds = f" from {low:g}" * (low > -MAX_MAGNITUDE) + f" up to {high:g}" * (high < MAX_MAGNITUDE)
        kind = f"a {'whole ' * whole}number{bounds}"
        return self._agreed(readings, name, kind, _PLAIN_NUMBERS)

    def times(self, name: str) -> Floats:
        """A column of dates and times, as seconds since 1970. Only the gaps between them must be certain."""
        text = self.text(name)
        readings = list(as_times(text)) or [count_as_time(as_numbers(text, self._decimal_marks[0]))]
        kind, fix = "a time such as 2024-01-31 14:30:00", "write times like 2024-01-31 14:30:00"
        return self._agreed(readings, name, kind, fix, lambda seconds: seconds.diff().round(3))

    def features(self, names: Iterable[str]) -> pl.DataFrame:
        """Amounts where a column is numbers, else categories. Null is missing."""
        return pl.DataFrame([self._feature(column) for column in dict.fromkeys(map(self.column, names))])

    def _feature(self, column: str) -> pl.Series:
        """A stray cell among numbers, such as #DIV/0!, is missing, and does not make categories of them."""
        text = self.cells[column]
        given = text.set(text.str.to_lowercase().is_in(MISSING).fill_null(False), None)
        first = given.drop_nulls().head(100)  # These spare a long column of words from being read as numbers.
        readings = [
            as_numbers(given, mark) for mark in self._decimal_marks if as_numbers(first, mark).count()
        ]
        amounts = max(readings, key=pl.Series.count, default=given.clear(len(given)).cast(pl.Float64))
        for other in readings:
            if other.count() == amounts.count():
                self.refuse(other != amounts, column, f"can be read in two ways; {_PLAIN_NUMBERS}")
        amounts = amounts.set(~(amounts.abs() <= MAX_MAGNITUDE).fill_null(False), None)
        return amounts.alias(column) if _are_amounts(amounts, given) else text

    @cached_property
    def _decimal_marks(self) -> str:
        """The marks that the file may be using, as far as its first rows and its separator tell."""
        sample = pl.concat([column.cast(pl.String) for column in self.cells.head(1000)])
        point, comma = (as_numbers(sample, mark).is_finite().fill_null(False) for mark in ".,")
        points, commas = (point & ~comma).any(), (comma & ~point).any()
        if points != commas and not (points and self.separator == ";"):  # 17.4 may be a version, or a date.
            return "." if points else ","
        return ".," if self.separator == ";" or sample.str.contains(r"^[-+\d.]*\d,\d+$").any() else "."

    def _agreed(
        self,
        readings: list[pl.Series],
        name: str,
        kind: str,
        fix: str,
        key: Callable[[pl.Series], pl.Series] = pl.Series.clone,
    ) -> Floats:
        """The reading that covers every cell, unless another does too and differs in its `key`."""
        best, *others = sorted(readings, key=pl.Series.null_count)
        self.refuse(best.is_null(), name, f"is not {kind}; correct it or delete the row")
        for other in others:
            if not other.has_nulls():
                self.refuse(key(best) != key(other), name, f"can be read in two ways; {fix}")
        return best.to_numpy(writable=True)


def _are_amounts(amounts: pl.Series, text: pl.Series) -> bool:
    """Whether the cells that are no numbers are few, or a few words such as "unknown" among many amounts."""
    strays = text.filter(amounts.is_null()).drop_nulls()
    return len(strays) <= _STRAY_SHARE * text.count() or (
        amounts.n_unique() > _MANY_AMOUNTS and strays.n_unique() <= _STRAY_WORDS
    )


def plain(name: str) -> str:
    """A column's name without what people spell in more than one way."""
    return re.sub(r"[\s_-]+", "", name.casefold())
