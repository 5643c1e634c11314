"""From a file to a `Log`: find the columns, check every value, and leave out what cannot be used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from armwise_lab.errors import LabError
from armwise_lab.evaluate.log import Log
from armwise_lab.evaluate.offers import OFFER_COLUMNS, lookalikes, read_offers
from armwise_lab.export.formats import ESCAPED
from armwise_lab.tables.csv_file import read_csv
from armwise_lab.tables.json_lines import is_json_lines, read_json_lines
from armwise_lab.tables.table import Table
from armwise_policies.arrays import Bools, Floats, Ints
from armwise_policies.fields import MAX_SLATE

USUAL_NAMES = {
    "arm": ("arm", "action", "item_id", "item", "variant"),
    "reward": ("reward", "click", "clicked", "converted", "conversion"),
    "probability": ("probability", "propensity", "propensity_score", "pscore", "prob"),
    "time": ("time", "timestamp"),
    "slot": ("slot", "position"),
}
_EXPORTED = ("decision_id", "slot", "mode", "settled", "state", *OFFER_COLUMNS)
_NO_TIME = (
    "The log has no times, so its rows are taken in random order. To keep theirs, name a column of times or"
    " row numbers with --time-column."
)


@dataclass(frozen=True)
class Layout:
    """How to read a log. One that `armwise export` wrote needs none of this."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's own name for any of the keys of `USUAL_NAMES`."""
    context: Sequence[str] = ()
    """Columns that hold one feature each."""
    uniform: bool = False
    """Arms were picked uniformly at random, so no column of probabilities is needed."""
    include_open: bool = False
    needs_time: bool = False
    needs_context: bool = True
    """An export's contexts are much of the time and memory that it takes to read."""


def read_log(path: Path, layout: Layout) -> tuple[Log, list[str]]:
    """The log, and notes on what was left out or looks wrong."""
    names = USUAL_NAMES | {role: (name,) for role, name in layout.columns.items()}
    sometimes = [*_EXPORTED, *layout.context, *["context"] * layout.needs_context]
    table = _read_file(path, list(chain(*names.values())), sometimes)
    table, notes = _usable(table, layout)

    def column(role: str, *, needed: bool = True) -> str:
        found = table.find(*names[role])
        if not found and (needed or role in layout.columns):
            other = ", or pass --logged-uniformly if all arms were equally likely" * (role == "probability")
            raise LabError(
                f"{path}: there is no column {names[role][0]!r}; name it with --{role}-column{other}."
                f" The columns are: {', '.join(table.columns[:30])}"
            )
        return found or ""

    offers, offer, place = read_offers(table, column("arm"))
    notes += lookalikes(offers.ids)
    sizes = offers.sizes[offer]
    time = table.times(name) if (name := column("time", needed=layout.needs_time)) else None
    notes += [_NO_TIME] * (time is None)
    order, decision = _in_order(table, time)
    context = _read_context(table, layout)
    return Log(
        offers=offers,
        offer=offer[order],
        place=place[order],
        slot=_read_slots(table, column("slot", needed=False), sizes)[order],
        probability=(1 / sizes if layout.uniform else _read_chances(table, column("probability")))[order],
        reward=table.numbers(column("reward"))[order],
        time=decision.astype(float) if time is None else time[order],
        decision=decision,
        context=None if context is None else context.gather(order),
    ), notes


def _read_file(path: Path, wanted: Sequence[str], sometimes: Sequence[str]) -> Table:
    if is_json_lines(path):
        return read_json_lines(path, wanted, sometimes, OFFER_COLUMNS)
    table = read_csv(path, [*wanted, *sometimes], OFFER_COLUMNS)
    if table.find("cursor") and table.find("arm"):  # An export, which guards its text against spreadsheets.
        table.cells = table.cells.with_columns(
            pl.col(table.column("arm")).str.replace(f"^'({ESCAPED})", "$1")
        )
    return table


def _usable(table: Table, layout: Layout) -> tuple[Table, list[str]]:
    unusable = {}
    if table.find("settled") and table.find("decision_id"):
        if table.find("state") and table.cells[table.column("state")].count():
            raise LabError(f"{table.path}: this is a journey's log. One step's reward cannot judge a journey")
        if table.find("mode"):
            unusable["of the holdout, which no policy chose"] = (table.text("mode") == "holdout").to_numpy()
        if not layout.include_open:
            reason = (
                "whose window is open, as rewards may still come (--include-open counts them as they stand)"
            )
            unusable[reason] = table.numbers("settled", low=0, high=1, whole=True) == 0
        unusable["that stand in the file again"] = _repeated(table, list(unusable.values()))
    notes = [f"Left out {rows.sum():,} rows {reason}." for reason, rows in unusable.items() if rows.any()]
    if not notes:
        return table, notes
    keep = ~np.any(list(unusable.values()), axis=0)
    if not keep.any():
        raise LabError(f"{table.path}: no row can be used. {' '.join(notes)}")
    return table.where(keep), notes


def _repeated(table: Table, left_out: list[Bools]) -> Bools:
    """Where exports overlap: all but the last copy of each row that is not left out anyway."""
    usable = pl.Series("usable", ~np.any([np.zeros(len(table), bool), *left_out], axis=0))
    names = filter(None, map(table.find, ("decision_id", "slot")))
    return (usable & ~table.cells.select(*names, usable).hash_rows().is_last_distinct()).to_numpy()


def _read_chances(table: Table, name: str) -> Floats:
    chances = table.numbers(name, low=0, high=1)
    table.refuse(pl.Series(chances < 1e-30), name, "cannot be the probability of an arm that was shown")
    return chances


def _read_slots(table: Table, name: str, sizes: Ints) -> Ints:
    """Slots from 0, whatever the file counts from."""
    if not name:
        return np.zeros(len(table), np.int64)
    slot = np.unique(table.numbers(name, low=0, whole=True), return_inverse=True)[1]
    limit = f"is beyond the last slot: a slate has at most {MAX_SLATE}, and no more than there are arms"
    table.refuse(pl.Series(slot >= sizes.clip(max=MAX_SLATE)), name, limit)
    return slot


def _in_order(table: Table, time: Floats | None) -> tuple[Ints, Ints]:
    """The rows by time, and then the number of each one's decision.

    Decisions of one time are shuffled: in a file sorted by arm or reward, earlier rows foretell the next.
    """
    name = table.find("decision_id")
    lot = (table.text(name) if name else pl.int_range(len(table), eager=True)).hash()
    keys = pl.DataFrame({"lot": lot} if time is None else {"time": time, "lot": lot})
    order = keys.select(pl.arg_sort_by(keys.columns, maintain_order=True)).to_series()
    return order.cast(pl.Int64).to_numpy(), lot.gather(order).rle_id().cast(pl.Int64).to_numpy()


def _read_context(table: Table, layout: Layout) -> pl.Series | None:
    if layout.context:
        return table.features(layout.context).to_struct().struct.json_encode()
    if layout.needs_context and (name := table.find("context")):
        context = table.cells[name].replace("{}", None)
        return context if context.count() else None
    return None
