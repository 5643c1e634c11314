"""A file with a JSON object on each line. Lists and objects within them stay JSON."""

from codecs import BOM_UTF8
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from armwise_lab.errors import LabError
from armwise_lab.tables.table import LINE, Table

_CHUNK_BYTES = 1 << 21
_CHUNKS_AT_ONCE = 16
_FIX = "each line must be one whole JSON object, in UTF-8"


def is_json_lines(path: Path) -> bool:
    if not path.is_file():  # A pipe would lose what is read here.
        raise LabError(f"{path}: this is not a regular file; save the log to one first")
    with path.open("rb") as file:
        opening = file.read(1024).removeprefix(BOM_UTF8).lstrip()
    return opening.startswith(b"{") or (
        bool(opening) and path.suffix.lower() in (".jsonl", ".ndjson", ".json")
    )


def read_json_lines(
    path: Path, wanted: Sequence[str], sometimes: Sequence[str], repeated: Collection[str]
) -> Table:
    """The `wanted` columns, and those that a row only `sometimes` has. `repeated` is as for CSV."""
    _, first = next(_records(path, *next(_chunks(path))[:2]))
    spelling = Table(path, pl.DataFrame(schema=list(first)), pl.Series())
    found = [*filter(None, map(spelling.find, wanted)), *(spelling.find(name) or name for name in sometimes)]
    names = list(dict.fromkeys(found))

    def read(numbered: tuple[bytes, int, int]) -> pl.DataFrame:
        chunk, line, count = numbered
        cells = _read_plain(chunk, names, line, count)
        cells = _read_any(path, chunk, names, line) if cells is None else cells
        return cells.cast({name: pl.Categorical for name in names if name in repeated})

    parts: list[Future[pl.DataFrame]] = []
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        for numbered in _chunks(path):
            parts.append(pool.submit(read, numbered))
            if len(parts) > _CHUNKS_AT_ONCE:
                parts[-_CHUNKS_AT_ONCE].result()
    cells = pl.concat([part.result() for part in parts])
    lines = cells.drop_in_place(LINE)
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
    return cells.with_row_index(LINE, line) if len(cells) == count else None


def _read_any(path: Path, chunk: bytes, names: list[str], line: int) -> pl.DataFrame:
    columns: dict[str, list[Any]] = {name: [] for name in names}
    numbers: list[int] = []
    for number, record in _records(path, chunk, line):
        numbers.append(number)
        for name, column in columns.items():
            value = record.get(name)
            column.append(value if value is None or type(value) is str else orjson.dumps(value).decode())
    schema = {LINE: pl.get_index_type()} | dict.fromkeys(names, pl.String)
    return pl.DataFrame({LINE: numbers, **columns}, schema)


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
