"""Records as JSON Lines or CSV, written one at a time and read back to find where a file left off."""

import csv
import re
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple, Protocol

import orjson

ESCAPED = r"[=+\-@\t\r']"
"""A spreadsheet runs text that starts so as a formula, so CSV puts an apostrophe before it."""

_ESCAPED = re.compile(ESCAPED)
_SOMETIMES_IN_LOG = ("user_id", "state", "arm_features", "context")


class Written(NamedTuple):
    """A whole record in a file."""

    end: int
    """The offset of the byte after it."""
    decision_id: str
    settled: bool
    cursor: str


class Format(Protocol):
    def encode(self, line: bytes, record: dict[str, Any]) -> bytes:
        """The bytes for one line of the service's stream, with a header before the first."""

    def scan(self, file: BinaryIO) -> Iterator[Written]:
        """The records of an earlier export, but for a last one that was cut off."""


class JsonLines:
    def encode(self, line: bytes, record: dict[str, Any]) -> bytes:
        return line + b"\n"

    def scan(self, file: BinaryIO) -> Iterator[Written]:
        for line in _whole_lines(file, b'{"'):
            record = orjson.loads(line)
            yield Written(file.tell(), record["decision_id"], record["settled"], record["cursor"])


class Csv:
    """Lists and objects are JSON within their cell. Each metric of the first row also gets a column."""

    def __init__(self) -> None:
        self._columns: list[str] = []

    def encode(self, line: bytes, record: dict[str, Any]) -> bytes:
        record = record | {f"metrics.{name}": total for name, total in record.get("metrics", {}).items()}
        header = b""
        if not self._columns:
            self._columns = list(
                dict.fromkeys(["decision_id", *record, *(_SOMETIMES_IN_LOG if "arms" in record else ())])
            )
            header = ",".join(self._columns).encode() + b"\r\n"
        return header + b",".join(map(_cell, map(record.get, self._columns))) + b"\r\n"

    def scan(self, file: BinaryIO) -> Iterator[Written]:
        csv.field_size_limit(2**30)
        rows = csv.reader(line.decode() for line in _whole_lines(file, b"decision_id,"))
        columns = next(rows, [])
        for row in rows:
            if len(row) == len(columns):
                self._columns = columns
                cells = {name: cell.removeprefix("'") for name, cell in zip(columns, row, strict=True)}
                yield Written(file.tell(), cells["decision_id"], cells["settled"] == "true", cells["cursor"])


def _whole_lines(file: BinaryIO, opening: bytes) -> Iterator[bytes]:
    if not opening.startswith(file.read(len(opening))):
        raise ValueError("not an export")
    file.seek(0)
    return (line for line in file if line.endswith(b"\n"))


def _cell(value: Any) -> bytes:
    """Text and JSON are always quoted. `csv.writer` takes longer to decide that than the service to send."""
    if type(value) is str:
        text = (f"'{value}" if _ESCAPED.match(value) else value).encode()
    elif type(value) in (list, dict):
        text = orjson.dumps(value)
    else:
        return b"" if value is None else orjson.dumps(value)
    return b'"%b"' % text.replace(b'"', b'""')
