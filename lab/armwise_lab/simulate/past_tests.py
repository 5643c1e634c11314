"""Reads a CSV of past tests, one row for each arm, whose observed rates a simulation takes as true."""

from pathlib import Path

import numpy as np

from armwise_lab.errors import LabError
from armwise_policies.arrays import Bools, Floats
from armwise_policies.fields import MAX_OFFERED_ARMS

_TEST = ("test_id", "test", "experiment", "experiment_id", "test_name", "experiment_name")
_SHOWN = ("impressions", "decisions", "visitors", "views")
_REWARDED = ("clicks", "rewards", "conversions")


def read_past_tests(path: Path) -> list[Floats]:
    """The rates of each test's arms, in the file's order. With no column of tests, the file is one test."""
    from armwise_lab.tables.csv_file import TOTAL, read_csv  # Polars would slow the start of every process.

    table = read_csv(path, expected=[*_TEST, *_SHOWN, *_REWARDED])
    shown_name, rewarded_name = table.column(*_SHOWN), table.column(*_REWARDED)
    labelled = np.any([cells.str.contains(rf"(?i)\b{TOTAL}$").fill_null(False) for cells in table.cells], 0)
    table = table.where(~_are_totals(labelled, table.numbers(shown_name, low=0, whole=True)))
    shown, rewarded = (table.numbers(name, low=0, whole=True) for name in (shown_name, rewarded_name))
    for row in (rewarded > shown).nonzero()[0].tolist():
        raise table.error(row, rewarded_name, f"is more than the {shown_name}")
    test_name = table.find(*_TEST)
    tests: dict[str, list[float]] = {}
    for test, decisions, rewards in zip(
        table.text(test_name) if test_name else [""] * len(shown), shown, rewarded, strict=True
    ):
        if decisions:
            tests.setdefault(test, []).append(rewards / decisions)
    if not tests:
        raise LabError(f"{path}: no row has any {shown_name}")
    if max(map(len, tests.values())) > MAX_OFFERED_ARMS:
        raise LabError(f"{path}: a test has over {MAX_OFFERED_ARMS:,} arms; add a test_id column")
    return [np.array(rates) for rates in tests.values()]


def _are_totals(labelled: Bools, shown: Floats) -> Bools:
    """A row of totals says so, and has as many impressions as some of the rows just above it."""
    totals, so_far, earlier = np.zeros(len(shown), bool), 0.0, {0.0}
    for row, impressions in enumerate(shown.tolist()):
        totals[row] = labelled[row] and so_far - impressions in earlier
        so_far += 0 if totals[row] else impressions
        earlier.add(so_far)
    return totals
