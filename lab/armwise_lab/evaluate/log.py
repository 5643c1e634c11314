"""A decision log in memory: one row for each arm shown, in order of time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import orjson
import polars as pl
from pydantic import TypeAdapter, ValidationError

from armwise_lab.errors import LabError
from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats, Ints
from armwise_policies.fields import Features

_CONTEXT: TypeAdapter[Features | None] = TypeAdapter(Features | None)


@dataclass
class Offers:
    """The distinct lists of eligible arms, laid end to end."""

    arms: list[Arm]
    """Each id once and bare, then again for each set of features that it came with."""
    bare: Ints
    """Points into the bare arms."""
    described: Ints
    """The same entries, pointing to the arms with their features."""
    sizes: Ints

    @cached_property
    def starts(self) -> Ints:
        return self.sizes.cumsum() - self.sizes

    @cached_property
    def ids(self) -> list[str]:
        return [arm.id for arm in self.arms if arm.bare]

    def entries(self, offers: Ints) -> Ints:
        """(offers, k): where the arms of these offers stand. They must be of one size."""
        return self.starts[offers, None] + np.arange(self.sizes[offers[0]])

    def place(self, offer: Ints, arm: Ints) -> Ints:
        """Each arm's place within its offer, or -1."""
        owner = np.repeat(np.arange(len(self.sizes)), self.sizes)
        keys, wanted = owner * len(self.arms) + self.bare, offer * len(self.arms) + arm
        order = keys.argsort(kind="stable")
        found = order[keys[order].searchsorted(wanted).clip(max=len(keys) - 1)]
        return np.where((keys[found] == wanted) & (arm >= 0), found - self.starts[offer], -1)


class Situations(NamedTuple):
    """Rows with equally many eligible arms, reduced to what a policy can tell apart."""

    rows: Ints
    of_row: Ints
    """The situation of each row."""
    examples: Ints
    """One row of each situation."""
    entries: Ints
    """(situations or 1, k), as `Offers.entries`. One row if they all share it."""


@dataclass
class Log:
    offers: Offers
    offer: Ints
    place: Ints
    """Of the arm shown, within its offer."""
    slot: Ints
    probability: Floats
    reward: Floats
    time: Floats
    decision: Ints
    """Counts up from 0. The rows of a slate share it."""
    context: pl.Series | None = None
    """As JSON, which is far smaller than a dict for each row."""

    def __len__(self) -> int:
        return len(self.reward)

    @cached_property
    def entry(self) -> Ints:
        return self.offers.starts[self.offer] + self.place

    @cached_property
    def slots(self) -> int:
        return int(self.slot.max()) + 1

    @cached_property
    def binary(self) -> bool:
        return bool(np.isin(self.reward, (0, 1)).all())

    def contexts(self, rows: Ints) -> list[Features | None]:
        if self.context is None:
            return [None] * len(rows)
        return [text and orjson.loads(text) for text in self.context.gather(rows).to_list()]

    def check_contexts(self) -> None:
        """Of rows from all over the log. To check each would cost more than a policy's work on it."""
        for text in () if self.context is None else self.context.gather_every(len(self) // 1000 + 1):
            try:
                _CONTEXT.validate_json(text or "null")
            except ValidationError:
                form = "a JSON object of text, numbers, booleans and lists of text"
                raise LabError(f"the context {text[:80]!r} is not {form}") from None

    def situations(self, rows: Ints, *, by_context: bool) -> Iterator[Situations]:
        sizes = self.offers.sizes[self.offer[rows]]
        for size in np.unique(sizes):
            alike = rows[sizes == size]
            keys = self._offer_and_context if by_context else self.offer
            _, first, of_row = np.unique(keys[alike], return_index=True, return_inverse=True)
            offers = self.offer[alike[first]]
            entries = self.offers.entries(offers[:1] if (offers == offers[0]).all() else offers)
            yield Situations(alike, of_row, alike[first], entries)

    @cached_property
    def _offer_and_context(self) -> Ints:
        if self.context is None:
            return self.offer
        return self.context.hash().to_numpy() ^ self.offer.astype(np.uint64)
