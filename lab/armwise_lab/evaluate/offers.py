"""Which arms were eligible in each row of a log's file, and which of them was shown."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, repeat
from typing import Any, TypeVar
from unicodedata import normalize

import numpy as np
import orjson
import polars as pl
from pydantic import TypeAdapter, ValidationError

from armwise_lab.errors import LabError, explain
from armwise_lab.evaluate.log import Offers
from armwise_lab.tables.table import Table
from armwise_policies.arms import Arm
from armwise_policies.arrays import Ints
from armwise_policies.fields import MAX_ID_LENGTH, Id

OFFER_COLUMNS = ("arms", "arm_features")
_ARMS = TypeAdapter(list[Id])
_ARM_FEATURES = TypeAdapter(dict[str, Any])

Parsed = TypeVar("Parsed")


def read_offers(table: Table, arm_column: str) -> tuple[Offers, Ints, Ints]:
    """The distinct offers, each row's offer, and the place of its arm there."""
    shown = table.text(arm_column)
    table.refuse(shown.str.len_chars() > MAX_ID_LENGTH, arm_column, "is too long for an arm's id")
    if table.find("arms"):
        offer, first = _distinct(table, list(filter(table.find, OFFER_COLUMNS)))
        lists = _parsed(table, "arms", first, _ARMS, 'a JSON list such as ["a", "b"]')
        features = _parsed(table, "arm_features", first, _ARM_FEATURES, "a JSON object of features by arm")
        offers = _offers((ids or [] for ids in lists), features)
    else:
        offer, offers = np.zeros(len(table), np.int64), _offers([shown.unique().sort().to_list()], [None])
    codes = {arm_id.strip(): code for code, arm_id in enumerate(offers.ids)}
    if table.separator and len(codes) < len(offers.ids):
        raise LabError(f"{table.path}: some arms differ only by outer spaces; export the log as JSON Lines")
    codes |= {arm_id: code for code, arm_id in enumerate(offers.ids)}
    arm = shown.replace_strict(codes, default=-1, return_dtype=pl.Int64).to_numpy()
    place = offers.place(offer, arm) if codes else arm
    table.refuse(pl.Series(place < 0), arm_column, "is not among this row's eligible `arms`; add it there")
    return offers, offer, place


def lookalikes(ids: list[str]) -> list[str]:
    """A note on the first two ids that may be one arm spelt in two ways."""
    seen: dict[str, str] = {}
    for arm_id in ids:
        if (other := seen.setdefault(normalize("NFKC", arm_id).casefold(), arm_id)) != arm_id:
            return [f"{other!r} and {arm_id!r} count as two arms. If they are one, spell them alike."]
    return []


def _offers(lists: Iterable[list[str]], features: Iterable[dict[str, Any] | None]) -> Offers:
    """Every row may have an offer of its own, so only numbers are kept of each."""
    codes: dict[str, int] = defaultdict(count().__next__)
    variants: dict[tuple[str, bytes], int] = defaultdict(count().__next__)
    entry_codes, entry_variants, sizes = array("q"), array("q"), []
    for ids, by_id in zip(lists, features, strict=True):
        sizes.append(len(ids))
        entry_codes.extend(map(codes.__getitem__, ids))
        entry_variants.extend(
            [variants[each, orjson.dumps(by_id[each])] if by_id.get(each) else -1 for each in ids]
            if by_id
            else repeat(-1, len(ids))
        )
    arms = [Arm(id=arm_id) for arm_id in codes] + [_described(*variant) for variant in variants]
    bare, variant = np.asarray(entry_codes), np.asarray(entry_variants)
    return Offers(arms, bare, np.where(variant < 0, bare, len(codes) + variant), np.array(sizes))


def _described(arm_id: str, features: bytes) -> Arm:
    try:
        return Arm(id=arm_id, features=orjson.loads(features))
    except ValidationError as error:
        raise LabError(f"arm_features of {arm_id!r}: {explain(error)}") from None


def _distinct(table: Table, names: list[str]) -> tuple[Ints, Ints]:
    """A number for each row's combination of these columns, and the first row with each number."""
    first_alike = pl.col("row").first().over(names)
    cells = table.cells.select(pl.col(table.column(name)).alias(name) for name in names).with_row_index("row")
    first, number = np.unique(cells.select(first_alike).to_series().to_numpy(), return_inverse=True)
    return number, first


def _parsed(
    table: Table, name: str, rows: Ints, form: TypeAdapter[Parsed], what: str
) -> Iterator[Parsed | None]:
    column = table.find(name)
    texts = table.cells[column].gather(rows) if column else [None] * len(rows)
    for row, text in zip(rows.tolist(), texts, strict=True):
        try:
            yield form.validate_json(text) if text else None
        except ValidationError:
            raise table.error(row, name, f"is not {what}") from None
