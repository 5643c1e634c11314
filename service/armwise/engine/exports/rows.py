"""The fields that both exports have."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from armwise.errors import Invalid
from armwise.store.catalog import Catalog
from armwise.store.entries import HOLDOUT, STEP, TICKS
from armwise.store.marks import Earned
from armwise_policies.rules import Rules

Row = dict[str, Any]
Slot = tuple[int, int, int]
"""A decision's writer and number, and one of its slots."""


class Outcomes:
    def __init__(self, earned: Iterable[Earned], catalogs: dict[int, Catalog], rules: Rules) -> None:
        self._catalogs, self._rules = catalogs, rules
        self._earned: dict[Slot, dict[str, Earned]] = defaultdict(dict)
        for each in earned:
            if each.metric != STEP:
                self._earned[each.writer, each.number, each.slot][each.metric] = each

    def totals(self, slot: Slot) -> Row:
        """Of the reward and of every further metric, within the caps that the decision was made under."""
        totals = dict.fromkeys(self._rules.metrics, 0.0)
        for name, each in self._earned.get(slot, {}).items():
            cap = self._catalogs[slot[0]].caps.get(name, float("inf"))
            totals[name] = max(-cap, min(float(each.total), cap))
        return {"reward": totals.pop("", 0.0), "metrics": totals}

    def rewards(self, slot: Slot) -> int:
        earned = self._earned.get(slot, {}).get("")
        return earned.rewards if earned else 0


def time_of(tick: int) -> datetime:
    return datetime.fromtimestamp(tick / TICKS, UTC)


def mode_of(flags: int) -> str:
    return "holdout" if flags & HOLDOUT else "policy"


def bad_cursor() -> Invalid:
    return Invalid("cursor: it must be the `cursor` of a row from this same route")
