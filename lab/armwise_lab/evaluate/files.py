"""A log's file as a table of text, whether it is JSON Lines or CSV."""

from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from armwise_lab.errors import LabError
from armwise_lab.export.formats import ESCAPED
from armwise_lab.tables import Table, read_table

_CHUNK_BYTES = 1 << 21
_CHUNKS_AT_ONCE = 16
_LINE = "line of the file"
_FIX = "each line must be one whole JSON object, in UTF-8"


def read_file(path: Path, wanted: Sequence[str], sometimes: Sequence[str]) -> Table:
    """The `wanted` columns, and those that a row only `sometimes` has. Lists and objects stay JSON."""
    with path.open("rb") as file:
        opening = file.read(1024).removeprefix(BOM_UTF8).lstrip()
    if opening.startswith(b"{") or (opening and path.suffix.lower() in (".jsonl", ".ndjson", ".json")):
        return _read_json_lines(path, wanted, sometimes)
    table = read_table(path, [*wanted, *sometimes])
    if table.find("cursor") and table.find("arm"):  # An export, which guards its text against spreadsheets.
        table.cells = table.cells.with_columns(
            pl.col(table.column("arm")).str.replace(f"^'({ESCAPED})", "$1")
        )
    return table


def _read_json_lines(path: Path, wanted: Sequence[str], sometimes: Sequence[str]) -> Table:
    _, first = next(_records(path, *next(_chunks(path))[:2]))
    spelling = Table(path, pl.DataFrame(schema=list(first)), pl.Series())
    found = [*filter(None, map(spelling.find, wanted)), *(spelling.find(name) or name for name in sometimes)]
    names = list(dict.fromkeys(found))

    def read(numbered: tuple[bytes, int, int]) -> pl.DataFrame:
        chunk, line, count = numbered
        cells = _read_plain(chunk, names, line, count)
        return _read_any(path, chunk, names, line) if cells is None else cells

    chunks, parts = _chunks(path), list[pl.DataFrame]()
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        while some := list(islice(chunks, _CHUNKS_AT_ONCE)):
            parts += pool.map(read, some)
    cells = pl.concat(parts)
    lines = cells.drop_in_place(_LINE)
    given = [name for name in names if name in first or cells[name].count()]
    # Columns that were not read stand empty, so that a message about a missing one can list them.
    unread = [pl.lit(None).alias(name) for name in first if name not in names]
    return Table(path, cells.select(given).with_columns(unread), lines)


def _chunks(path: Path) -> Iterator[tuple[bytes, int, int]]:
    """Whole lines, with the number of the first and how many they are."""
    line = 1
    with path.open("rb") as file:
        while chunk := (file.read(_CHUNK_BYTES) + file.readline()).removeprefix(BOM_UTF8):
            count = chunk.count(b"\n") + (not chunk.endswith(b"\n"))
            yield chunk, line, count
            line += count


def _read_plain(chunk: bytes, names: list[str], line: int, count: int) -> pl.DataFrame | None:
    """Far quicker than `_read_any`, but it loses escapes within lists and cannot name a bad line."""
    if b"\\" in chunk:
        return None
    try:
        cells = pl.read_ndjson(chunk, schema=dict.fromkeys(names, pl.String))
    except pl.exceptions.PolarsError:
        return None
    return cells.with_row_index(_LINE, line) if len(cells) == count else None


def _read_any(path: Path, chunk: bytes, names: list[str], line: int) -> pl.DataFrame:
    columns: dict[str, list[Any]] = {name: [] for name in names}
    numbers: list[int] = []
    for number, record in _records(path, chunk, line):
        numbers.append(number)
        for name, column in columns.items():
            value = record.get(name)
            column.append(value if value is None or type(value) is str else orjson.dumps(value).decode())
    schema = {_LINE: pl.get_index_type()} | dict.fromkeys(names, pl.String)
    return pl.DataFrame({_LINE: numbers, **columns}, schema)


def _records(path: Path, chunk: bytes, start: int) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(BytesIO(chunk), start):
        if line.isspace():
            continue
        try:
            record = orjson.loads(line)
        except orjson.JSONDecodeError as error:
            raise LabError(f"{path}, line {number}: {error.msg}; {_FIX}") from None
        if type(record) is not dict:
            raise LabError(f"{path}, line {number}: {repr(record)[:40]} is not an object; {_FIX}")
        yield number, record
