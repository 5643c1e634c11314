"""A CSV file as spreadsheets save it: with any separator, a title above, empty rows, and totals below."""

import csv
import re
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

import polars as pl

from armwise_lab.errors import LabError
from armwise_lab.tables.table import LINE, Table, plain

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
TOTAL = r"((grand |sub)?totals?|sum|(gesamt)?(summe|ergebnis)|gesamt|somme|totale|totaal):?"
"""What a row of totals is called."""
_FOOTER = rf"(?i)^({TOTAL}|```)$"
_SURPLUS = "cell beyond the header"


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def read_csv(path: Path, expected: Sequence[str] = (), repeated: Collection[str] = ()) -> Table:
    """Columns that are `expected` tell the header from a title. A `repeated` one keeps each value once."""
    try:
        header, source = _open(path, expected)
        cells = _scan(source, header, _named(path, header, repeated)).collect(engine="streaming")
    except OSError as error:
        raise LabError(f"{path}: {error.strerror}") from None
    except (UnicodeDecodeError, pl.exceptions.ComputeError) as error:
        if "utf-8" in str(error):
            raise LabError(f'{path}: this is not UTF-8 text; save it as "CSV UTF-8"') from None
        raise LabError(f'{path}: the quotes do not pair up. Write one within a quoted value as ""') from None
    lines, surplus = cells.drop_in_place(LINE), cells.drop_in_place(_SURPLUS).is_not_null()
    if surplus.any():
        raise LabError(
            f"{path}, line {lines.filter(surplus)[0]}: there are more cells than the header's "
            f"{len(header.names)}; put quotes around any value that contains {header.separator!r}"
        )
    rows = len(cells) - _ends_in_totals(cells)
    if not rows:
        raise LabError(f"{path}: there are no rows of data; it needs a header line with rows below it")
    return Table(path, cells[:rows], lines[:rows], header.separator)


def _open(path: Path, expected: Sequence[str]) -> tuple[_Header, Path | bytes]:
    """Polars ends no line at a lone CR and opens no quote after a space, so such a file is tidied for it."""
    with path.open(encoding="utf-8-sig") as file:
        top = list(islice(file, _HEADER_WITHIN)) or ["\n"]
        header = _find_header(top, expected)
        if file.newlines != "\r" and f"{header.separator} " not in top[header.line - 1]:
            return header, path
        spaced = rf'(^|{re.escape(header.separator)}) *("[^"]*(?:""[^"]*)*")?'
        return header, re.sub(spaced, r"\1\2", "".join(top) + file.read(), flags=re.M).encode()


def _find_header(lines: list[str], expected: Sequence[str]) -> _Header:
    """The first row that names the most expected columns and is about as wide as the rows below it."""
    csv.field_size_limit(2**30)
    wanted, candidates = set(map(plain, expected)), []
    for separator in _SEPARATORS:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [_Header(reader.line_num, separator, [cell.strip() for cell in row]) for row in reader]
        widths = [sum(map(bool, row.names)) for row in rows]
        usual = median([width for width in widths if width] or [0])
        for row, width in zip(rows, widths, strict=True):
            known = len(wanted.intersection(map(plain, row.names)))
            wide = usual > 1 and width > 1 and width >= 0.75 * usual
            candidates.append(((known, wide, -row.line, width), row))
    return max(candidates)[1]


def _named(path: Path, header: _Header, repeated: Collection[str]) -> dict[str, pl.Expr]:
    """The columns that have a name. One without is a row index, or left by a trailing separator."""
    columns: dict[str, pl.Expr] = {}
    for place, name in enumerate(header.names):
        if name in columns:
            raise LabError(f"{path}, line {header.line}: two columns are called {name!r}; rename one")
        if name:
            columns[name] = pl.nth(place).cast(pl.Categorical if name in repeated else pl.String)
    return columns


def _scan(source: Path | bytes, header: _Header, columns: dict[str, pl.Expr]) -> pl.LazyFrame:
    """The rows that are not empty, each with the line on which it starts."""
    places = [*map(str, range(len(header.names))), _SURPLUS]
    rows = pl.scan_csv(
        source,
        schema=dict.fromkeys(places, pl.String),
        separator=header.separator,
        skip_lines=header.line,
        has_header=False,
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        raise_if_empty=False,
        glob=False,
    )
    cells = pl.col(places)
    span = 1 + pl.sum_horizontal(cells.str.count_matches("\n", literal=True))
    text = cells.str.strip_chars()
    return (
        rows.with_columns(pl.when(text != "").then(text), span.alias(LINE))
        .with_columns(pl.col(LINE).cum_sum() - pl.col(LINE) + header.line + 1)
        .filter(pl.any_horizontal(cells.is_not_null()))
        .select(LINE, _SURPLUS, **columns)
    )


def _ends_in_totals(cells: pl.DataFrame) -> bool:
    """Whether the last row begins with a word such as Total, which no other row has in that column."""
    for column in cells if len(cells) else ():
        if word := column[-1]:
            return bool(re.match(_FOOTER, word)) and (column == word).sum() == 1
    return False
