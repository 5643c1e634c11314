"""Write a source's records to a file in constant memory, or bring an earlier export up to date."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

from armwise_lab.errors import LabError
from armwise_lab.export.formats import Format, Written
from armwise_lab.export.source import Source


@dataclass
class Summary:
    rows: int = 0
    open_rows: int = 0
    """Those whose window is open, so that their reward may yet grow."""
    cursor: str | None = None
    """Of the last row before the first open one: going on from it misses no reward."""


def write(
    records: Iterable[tuple[bytes, dict[str, Any]]], form: Format, file: BinaryIO, cursor: str | None
) -> Summary:
    summary = Summary(cursor=cursor)
    for line, record in records:
        file.write(form.encode(line, record))
        summary.rows += 1
        summary.open_rows += not record["settled"]
        if not summary.open_rows:
            summary.cursor = record["cursor"]
    return summary


def export(source: Source, form: Format, path: Path, cursor: str | None, *, resume: bool) -> Summary:
    """Resuming fetches the rows again whose window was open, and so takes in their late rewards.

    The file is not touched until the service has answered with what is to replace them.
    """
    kept, first_open = _left_off(source, form, path) if resume and path.exists() else (None, None)
    cursor = kept.cursor if kept else cursor
    records = source.records(cursor)
    first = list(islice(records, 1))
    held = kept or first_open
    if held and first and _experiment(held.decision_id) != _experiment(first[0][1]["decision_id"]):
        raise LabError(f"{path} is an export of {_experiment(held.decision_id)!r}. Give another file.")
    if first_open and first and first[0][1]["decision_id"] != first_open.decision_id:
        raise LabError(f"The service no longer has the open rows of {path}. Start a new file.")
    if first_open and not first:
        return Summary(cursor=cursor)
    with path.open("ab" if kept else "wb") as file:
        if kept:
            file.truncate(kept.end)
        return write(chain(first, records), form, file, cursor)


def _experiment(decision_id: str) -> str:
    return decision_id.rpartition("-")[0]


def _left_off(source: Source, form: Format, path: Path) -> tuple[Written | None, Written | None]:
    """The last record to keep, and the open one after it."""
    kept = None
    try:
        with path.open("rb") as file:
            for record in form.scan(file):
                if not record.settled and not source.users:
                    return kept, record
                kept = record
    except (ValueError, KeyError, TypeError, csv.Error):
        raise LabError(f"{path} is not an export in this format, so it cannot be resumed.") from None
    return kept, None
