"""The one reader for users' CSV files, as spreadsheets save them.

Cells stay text until a caller says what a column holds, so an id such as 007 is never taken for a number.
Columns are found whatever their case and spacing. Every error names the line, the value and the fix.
"""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from armwise_lab.cells import MISSING, as_numbers, as_times
from armwise_lab.errors import LabError
from armwise_policies.arrays import Floats
from armwise_policies.fields import MAX_MAGNITUDE

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_PIECE = 1 << 20
_FOOTER = r"(?i)^((grand )?totals?:?|sum|```)$"


@dataclass
class Table:
    path: Path
    cells: pl.DataFrame
    """Text without outer spaces, or null for an empty cell."""
    lines: pl.Series
    """The line of the file on which each row starts."""
    separator: str = ","

    def __len__(self) -> int:
        return self.cells.height

    @property
    def columns(self) -> list[str]:
        return self.cells.columns

    def find(self, *names: str) -> str | None:
        """The file's spelling of the first of these names that it has."""
        for name in names:
            matches = [column for column in self.columns if _plain(column) == _plain(name)]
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
        readings = []
        for decimal in self._decimal_marks:
            values = as_numbers(text, decimal)
            fits = values.is_between(low, high) & (values == values.round() if whole else True)
            readings.append(values.set(~fits.fill_null(False), None))
        bounds = f" from {low:g}" * (low > -MAX_MAGNITUDE) + f" up to {high:g}" * (high < MAX_MAGNITUDE)
        kind = f"a {'whole ' * whole}number{bounds}"
        return self._agreed(readings, name, kind, "write numbers like 1234.5, in a file separated by commas")

    def times(self, name: str) -> Floats:
        """A column of dates and times, as seconds since 1970. A number is taken to be that already."""
        text = self.text(name)
        readings = list(as_times(text)) or [as_numbers(text, self._decimal_marks[0]).fill_nan(None)]
        return self._agreed(readings, name, "a time", "write times like 2024-01-31 14:30:00")

    def features(self, names: Iterable[str]) -> list[dict[str, Any]]:
        """Each row's context: amounts where a whole column is numbers, else categories. None is missing."""
        return self.feature_columns(names).to_dicts() or [{} for _ in range(len(self))]

    def feature_columns(self, names: Iterable[str]) -> pl.DataFrame:
        columns = []
        for column in dict.fromkeys(map(self.column, names)):
            text = self.cells[column]
            given = text.set(text.str.to_lowercase().is_in(MISSING).fill_null(False), None)
            marks = [
                m for m in self._decimal_marks if _all_read(given.head(100), as_numbers(given.head(100), m))
            ]
            amounts = (as_numbers(given, mark).alias(column) for mark in marks)
            columns.append(next((values for values in amounts if _all_read(given, values)), text))
        return pl.DataFrame(columns)

    @cached_property
    def _decimal_marks(self) -> str:
        """The marks that the file may be using, as far as its first rows and its separator tell."""
        sample = pl.concat([column.rename("") for column in self.cells.head(1000)])
        point, comma = (as_numbers(sample, mark).is_finite().fill_null(False) for mark in ".,")
        points, commas = (point & ~comma).any(), (comma & ~point).any()
        if points != commas:
            return "." if points else ","
        return ".," if self.separator == ";" or sample.str.contains(r"^[-+\d.]*\d,\d+$").any() else "."

    def _agreed(self, readings: list[pl.Series], name: str, kind: str, fix: str) -> Floats:
        """The reading that covers every cell, unless another does too and disagrees."""
        best, *others = sorted(readings, key=pl.Series.null_count)
        self.refuse(best.is_null(), name, f"is not {kind}; correct it or delete the row")
        for other in others:
            if not other.has_nulls():
                self.refuse(best != other, name, f"can be read in two ways; {fix}")
        return best.to_numpy(writable=True)


def read_table(path: Path, expected: Sequence[str] = (), encoding: str = "utf-8-sig") -> Table:
    """Read a CSV file. `expected` names columns that it may have, which tell its header from a title."""
    text = _read_text(path, encoding)
    top = [line[0] for line in islice(re.finditer(".*\n?", text), _HEADER_WITHIN)]
    start, separator, header = _find_header(top, expected)
    if f"{separator} " in top[start]:  # A quote opens a cell only straight after the separator.
        head = "".join(top[: start + 1])
        spaced = rf'(^|{re.escape(separator)}) *("[^"]*(?:""[^"]*)*")?'
        text = head + re.sub(spaced, r"\1\2", text[len(head) :], flags=re.M)
    cells = _split(path, text, sum(map(len, top[: start + 1])), separator, len(header) + 1)

    breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)) if '"' in text else pl.lit(0)
    spans = cells.select((pl.repeat(1, pl.len(), dtype=pl.Int64) + breaks).alias("span")).to_series()
    lines = start + 2 + spans.cum_sum() - spans
    cells = cells.select(pl.all().str.strip_chars().replace("", None))
    keep = _data_rows(cells)
    cells, lines = cells.filter(keep), lines.filter(keep)
    if cells.is_empty():
        raise LabError(f"{path}: there are no rows of data; it needs a header line with rows below it")
    if len(surplus := cells[:, -1].is_not_null().arg_true()):
        raise LabError(
            f"{path}, line {lines[surplus[0]]}: there are more cells than the header's {len(header)};"
            f" put quotes around any value that contains {separator!r}"
        )
    return Table(path, cells.select(**_named(path, header, start)), lines, separator)


def _read_text(path: Path, encoding: str) -> str:
    try:
        return path.read_text(encoding)
    except OSError as error:
        raise LabError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise LabError(
            f'{path}, line {line}: this is not {error.encoding} text; save as "CSV UTF-8"'
        ) from None


def _find_header(lines: list[str], expected: Sequence[str]) -> tuple[int, str, list[str]]:
    """The first line that names the most expected columns and is about as wide as the rows below it."""
    wanted = set(map(_plain, expected))
    candidates = []
    for separator in _SEPARATORS:
        rows = [
            next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)) for line in lines
        ]
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        usual = float(np.median([count for count in filled if count] or [0]))
        for number, row in enumerate(rows):
            wide = filled[number] > 1 and filled[number] >= 0.75 * usual
            rank = len(wanted.intersection(map(_plain, row))), wide and usual > 1, -number, filled[number]
            candidates.append((rank, number, separator, row))
    return max(candidates)[1:]


def _split(path: Path, text: str, offset: int, separator: str, width: int) -> pl.DataFrame:
    source = BytesIO()
    source.write(separator.join(map(str, range(width))).encode() + b"\n")
    source.writelines(text[at : at + _PIECE].encode() for at in range(offset, len(text), _PIECE))
    source.seek(0)
    try:
        return pl.read_csv(source, separator=separator, infer_schema=False, truncate_ragged_lines=True)
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0][:200]
        raise LabError(f'{path}: {cause}. Close each quote, and write one within a value as ""') from None


def _data_rows(cells: pl.DataFrame) -> pl.Series:
    """All but empty rows and a last row of totals."""
    first = cells.select(pl.coalesce(pl.all())).to_series()
    keep = first.is_not_null()
    if keep.any():
        last = keep.arg_true()[-1]
        keep[last] = not re.match(_FOOTER, first[last]) or (first == first[last]).sum() > 1
    return keep


def _named(path: Path, header: list[str], start: int) -> Mapping[str, pl.Expr]:
    """The columns that have a name. One without is a row index, or left by a trailing separator."""
    columns: dict[str, pl.Expr] = {}
    for place, name in enumerate(map(str.strip, header)):
        if name in columns:
            raise LabError(f"{path}, line {start + 1}: two columns are called {name!r}; rename one")
        if name:
            columns[name] = pl.nth(place)
    return columns


def _all_read(text: pl.Series, values: pl.Series) -> bool:
    return (values.abs() <= MAX_MAGNITUDE).sum() == text.count()


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())
