"""Log entries as the columns that an experiment folds."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np
import orjson

from armwise.store import entries
from armwise.store.catalog import Catalog, StoredArms
from armwise.store.entries import ADDRESSES, STEP, TICKS, DecisionBlock, RewardBlock, decision_key
from armwise.store.marks import Earned
from armwise_policies.arrays import Floats, Ints, Objects, objects
from armwise_policies.chances import unpack_chances
from armwise_policies.events import ABANDONED, Decisions, Rewarded, Settled, Stepped
from armwise_policies.rules import Rules

Blocks = Sequence[tuple[int, DecisionBlock]]
"""Each with its tick."""


class Accepted(NamedTuple):
    """The accepted marks of some reward entries, in columns."""

    address: Any
    """An array of `ADDRESSES`."""
    arrived: Floats
    slot: Ints
    metric: list[str]
    value: list[Any]
    before: Floats

    @classmethod
    def among(cls, log_entries: Iterable[list[Any]]) -> "Accepted | None":
        found = [entry for entry in log_entries if entry[1] == b"r"]
        if not found:
            return None
        ticks, _, payloads, outcomes, totals_before = zip(*found, strict=True)
        addresses, slots, metrics, values, adds_up = zip(*map(RewardBlock.unpack, payloads), strict=True)
        keep = np.frombuffer(b"".join(outcomes), np.uint8) == ord("a")
        kept = keep.tolist()
        before = np.zeros(keep.sum())
        before[_column(adds_up, bool)[keep]] = list(map(float, b" ".join(totals_before).split()))
        return cls(
            address=np.frombuffer(b"".join(addresses), ADDRESSES)[keep],
            arrived=np.repeat(np.array(ticks) / TICKS, list(map(len, outcomes)))[keep],
            slot=_column(slots)[keep],
            metric=list(compress(chain(*metrics), kept)),
            value=list(compress(chain(*values), kept)),
            before=before,
        )


class Columns:
    """Joins the codes of several writers into one list of arms and one of states."""

    def __init__(self, catalogs: dict[int, Catalog], rules: Rules) -> None:
        self._rules = rules
        self._writers = np.array(sorted(catalogs), np.int64)
        self._catalogs = [catalogs[writer] for writer in sorted(catalogs)]
        self._arms = StoredArms()
        states: list[str | None] = []
        starts = []
        for catalog in self._catalogs:
            starts.append((len(self._arms), len(states)))
            self._arms += catalog.arms
            states += catalog.states
        self._states = objects(states)
        self._arm_start, self._state_start = np.array(starts, np.int64).reshape(-1, 2).T

    def decided(self, blocks: Blocks, *, read_contexts: bool = False) -> Decisions:
        ticks, block = zip(*blocks, strict=True)
        column = DecisionBlock._make(zip(*block, strict=True))._asdict()
        size, slots = np.array(column["size"]), _column(column["slots"])
        decision = np.repeat(np.arange(len(slots)), slots)
        of_block = np.repeat(np.arange(len(size)), size)[decision]

        def maybe(lists: Sequence[list[Any]], read: Callable[[list[Any]], Objects] = objects) -> Any:
            return read(list(chain(*lists)))[decision] if any(map(any, lists)) else None

        return self._decisions(
            tick=np.array(ticks)[of_block],
            writer=np.array(column["writer"])[of_block],
            number=(np.array(column["first"]) - size.cumsum() + size)[of_block] + decision,
            arm=np.frombuffer(b"".join(column["arms"]), entries.ARM_CODE),
            state=_column(column["states"])[decision] if len(self._states) > len(self._catalogs) else 0,
            flags=_column(column["flags"])[decision],
            slot=np.arange(len(decision)) - (slots.cumsum() - slots)[decision],
            probability=np.frombuffer(b"".join(column["probabilities"]), entries.PROBABILITY),
            user=maybe(column["users"]),
            context=maybe(column["contexts"], _features if read_contexts else objects),
        )

    def rewarded(self, marks: Accepted, contexts: list[Any] | None) -> tuple[list[Rewarded], Stepped | None]:
        address = {name: marks.address[name].astype(np.int64) for name in entries.Address._fields}
        of = self._decisions(**address, slot=marks.slot, context=contexts and _features(contexts))
        metric, values = objects(marks.metric), objects(marks.value)
        rewarded, stepped = [], None
        for name in dict.fromkeys(marks.metric):
            rows = np.flatnonzero(metric == name)
            if name == STEP:
                keys, states, arms = map(list, zip(*values[rows], strict=True))
                stepped = Stepped(
                    of=of.where(rows),
                    next_key=np.array(keys),
                    next_state=objects(states),
                    next_arm=objects(arms),
                )
                continue
            if (kind := self._rules.metric(name)) is None or kind.kind == "binary":
                rows = rows[values[rows].astype(bool)]
            caps = np.array([catalog.caps.get(name, np.inf) for catalog in self._catalogs])
            rewarded.append(
                Rewarded(
                    of=of.where(rows),
                    value=values[rows].astype(float),
                    arrived=marks.arrived[rows],
                    before=marks.before[rows],
                    cap=caps[self._writers.searchsorted(address["writer"][rows])],
                    metric=name,
                )
            )
        return rewarded, stepped

    def settled(self, blocks: Blocks, earned: Iterable[Earned]) -> Settled:
        of = self.decided(blocks)
        assert of.key is not None
        size = len(of.key)
        starts = np.flatnonzero(of.slot == 0)
        first_row = dict(zip(of.key[starts].tolist(), starts.tolist(), strict=True))
        totals: dict[str, Any] = {"": np.zeros(size), STEP: np.full(size, ABANDONED)}
        for writer, number, slot, metric, total, _ in earned:
            if (row := first_row.get(decision_key(writer, number))) is not None:
                if metric not in totals:
                    totals[metric] = np.zeros(size)
                totals[metric][row + slot] = total
        decision = (of.slot == 0).cumsum() - 1
        contested = _column([block.flags for _, block in blocks])[decision] & entries.COULD_BE_HELD_OUT > 0
        holdout = np.array([catalog.holdout for catalog in self._catalogs])
        return Settled(
            of=of,
            reward=totals.pop(""),
            next_key=totals.pop(STEP),
            metrics=totals,
            chances=self._chances(blocks, of.key[starts] >> 32)[decision] if self._rules.compared else None,
            holdout_share=holdout[self._writers.searchsorted(of.key >> 32)] * contested,
        )

    def _decisions(
        self, *, tick: Ints, writer: Ints, number: Ints, arm: Ints, state: Any, flags: Ints, **more: Any
    ) -> Decisions:
        place = self._writers.searchsorted(writer)
        return Decisions(
            arms=self._arms,
            arm=arm + self._arm_start[place],
            time=tick / TICKS,
            holdout=flags & entries.HOLDOUT > 0,
            key=decision_key(writer, number),
            state=self._states[state + self._state_start[place]] if np.any(state) else None,
            **more,
        )

    def _chances(self, blocks: Blocks, writers: Ints) -> Floats:
        """A row for each decision, and a column for each arm that is compared today."""
        today = self._rules.compared
        packed = np.zeros((len(writers), len(today)), np.uint8)
        for writer, catalog in zip(self._writers.tolist(), self._catalogs, strict=True):
            raw = b"".join([b"".join(block.chances) for _, block in blocks if block.writer == writer])
            if raw:
                stored = np.frombuffer(raw, np.uint8).reshape(-1, len(catalog.compared))
                then = np.array(
                    [catalog.compared.index(arm) if arm in catalog.compared else -1 for arm in today]
                )
                packed[writers == writer] = stored[:, then] * (then >= 0)
        return unpack_chances(packed)


def _features(contexts: list[bytes]) -> Objects:
    return objects([orjson.loads(context) if context else None for context in contexts])


def _column(lists: Iterable[Sequence[Any]], dtype: type = np.int64) -> Any:
    return np.fromiter(chain.from_iterable(lists), dtype)
