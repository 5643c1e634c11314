"""One regression: it keeps the evidence, and a posterior fitted to it.

An event becomes a row with `Terms`, and waits among the `Recent` ones. Each fold gives those columns by
the `Layout`, sets them beside the `Pool`'s stand-ins in a `Design`, makes a `Fit`, and pools the oldest.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from math import isqrt

import numpy as np
from pydantic_core import from_json

from armwise_policies.arm_table import ArmTable
from armwise_policies.arrays import Bools, Floats, Ints, grown
from armwise_policies.codec import stored
from armwise_policies.events import Decisions, Events, Rewarded
from armwise_policies.models.context.cohorts import Cohorts
from armwise_policies.models.context.conditions import with_conditions
from armwise_policies.models.context.design import Design
from armwise_policies.models.context.fit import Fit, Posterior
from armwise_policies.models.context.layout import Layout
from armwise_policies.models.context.links import CLICKS, Linear, Link
from armwise_policies.models.context.pool import Pool
from armwise_policies.models.context.recent import ROWS, Recent, sample
from armwise_policies.models.context.rows import Rows, padded
from armwise_policies.models.context.seats import Seats
from armwise_policies.models.context.terms import Terms
from armwise_policies.rules import Rules

MAX_COLUMNS, MAX_ARM_COLUMNS = 256, 64
_MAX_CELLS = 400_000
"""Seats × columns²."""
_MAX_COHORTS, _MAX_STAND_INS = 20, 20_000
_ROWS_AT_ONCE, _CELLS_AT_ONCE = 8192, 200_000
"""New rows in one fit, and rows × columns."""


@stored("context.regression")
@dataclass
class Regression:
    linear: bool = False
    """Whether it is of sizes, which come with their rows, rather than of clicks, which come later."""
    now: float = 0.0
    seats: Seats = field(default_factory=Seats)
    remembered: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    """By row of the arm table, from seats that were given up: decisions, and typical readers' reward."""
    cohorts: Cohorts = field(default_factory=Cohorts)
    recent: Recent = field(default_factory=Recent)
    pool: Pool = field(default_factory=Pool)
    layout: Layout = field(default_factory=Layout)
    arm_layout: Layout = field(default_factory=Layout)
    unrevised: int = 0
    """Rows that have come since the layout was revised."""
    posterior: Posterior = field(default_factory=Posterior)

    def fold(self, events: Events, arms: ArmTable, rules: Rules) -> None:
        if not events.decisions():
            return
        factor = float(self._fading(events.now - self.now, rules))
        if factor < 1:
            self.recent.rows, self.pool = self.recent.rows.faded(factor), self.pool.faded(factor)
            self.seats.squares, self.remembered = self.seats.squares * factor, self.remembered * factor
        self.now = max(self.now, events.now)
        for piece in self._pieces(events):
            self._take_in(piece, arms, rules)
            if len(self.seats):
                self._learn(piece, arms, rules)

    def forget(self, rows: Ints) -> None:
        self.remembered = self.remembered * ~np.isin(np.arange(len(self.remembered)), rows)[:, None]
        self._reseat(~np.isin(self.seats.row, rows), rows[:0], self.now)

    @property
    def link(self) -> Link:
        if not self.linear:
            return CLICKS
        rows = self.recent.rows + self.pool.rows
        return Linear.of(rows.count.sum(), rows.reward.sum(), self.seats.squares.sum(), self.posterior.noise)

    def _pieces(self, events: Events) -> list[Events]:
        """A long backlog is taken a stretch of time at once, each decision with its rewards."""
        width = len(self.layout) if len(self.seats) else self._width
        kept = [events.decided.time[:: round(1 / self._share_to_keep)]] if events.decided else [np.zeros(0)]
        times = np.sort(np.concatenate(kept + [part.of.time for part in events.rewarded]))
        rows = min(_CELLS_AT_ONCE // width, _ROWS_AT_ONCE)
        cuts = np.unique(times[rows::rows])
        pieces = (_between(events, *ends) for ends in pairwise([-np.inf, *cuts, np.inf]))
        return [piece for piece in pieces if piece.decisions()] if len(cuts) else [events]

    @property
    def _share_to_keep(self) -> float:
        """Where rewards are rare, they hold nearly all the information.

        Every one is kept, so with 20 decisions for each the variance of an estimate grows by only 5%.
        """
        rate = (self.cohorts.rewards + 100) / (self.cohorts.decisions.sum() + 200)
        return min(max(20 * rate, 0.1), 1)

    def _take_in(self, events: Events, arms: ArmTable, rules: Rules) -> None:
        if decided := events.decided:
            if len(new := self.seats.note(decided)):
                stays = self.seats.staying(len(new))
                self._remember(~stays)
                self._reseat(stays, new, decided.time[0])
            self._add_decided(decided.where(self.seats.of(decided) >= 0), arms, rules)
            self.cohorts.add_decisions(decided.time, decided.count)
        for rewarded in events.rewarded:
            self.cohorts.add_rewards(rewarded)
            self._add_rewarded(rewarded.where(self.seats.of(rewarded.of) >= 0), arms, rules)
        self.cohorts.thin(int(np.clip(_MAX_STAND_INS // max(len(self.seats), 1), 3, _MAX_COHORTS)))
        if self.unrevised > min(self.cohorts.decisions.sum() / 10, ROWS / 2):
            self._revise_layout()

    def _add_decided(self, decided: Decisions, arms: ArmTable, rules: Rules) -> None:
        rng = np.random.default_rng(int(self.cohorts.decisions.sum()))
        kept, weight = sample(decided, self._share_to_keep, rng)
        weight *= kept.count * self._fading(self.now - kept.time, rules)
        self.recent.add(
            Rows.of_decisions(self.seats.of(kept), kept.time, weight), with_conditions(kept, arms)
        )
        self.unrevised += int(np.minimum(kept.count, 20).sum())

    def _add_rewarded(self, rewarded: Rewarded, arms: ArmTable, rules: Rules) -> None:
        seat, time = self.seats.of(rewarded.of), rewarded.of.time
        reward = rewarded.value * rewarded.of.count * self._fading(self.now - time, rules)
        rows = Rows.of_rewards(seat, time, reward, rewarded.arrived - time)
        self.recent.add(rows, with_conditions(rewarded.of, arms))
        squares = np.bincount(seat, reward * (rewarded.value + 2 * rewarded.before), len(self.seats))
        self.seats.squares = self.seats.squares + squares

    @staticmethod
    def _fading(age: Floats | float, rules: Rules) -> Floats:
        return 0.5 ** (np.maximum(age, 0) / (rules.half_life_seconds or np.inf))

    def _learn(self, events: Events, arms: ArmTable, rules: Rules) -> None:
        z, link, design = self._arm_matrix(arms), self.link, self._design()
        if not self.linear:
            design.arrived = self.cohorts.arrived(design, self.now, rules.window)
        self.seats.heard = design.per_seat(design.rows.count * design.arrived, len(self.seats))
        fit = Fit(self.posterior, self.cohorts.level, design, self.pool, z, self.layout, link)
        fit.run(self.seats.squares.sum())
        if self.recent.overflow():
            design = design.where(design.pooled | (design.rows.time <= self.recent.after))
            self.pool = self.pool.joined(design, self.posterior.own, link)
        if events.settled:
            self._settle(events.settled.of.time[-1])

    def _design(self) -> Design:
        x = np.concatenate([self.pool.x, self.recent.matrix(self.layout)])
        return Design.of(self.pool.rows, self.recent.rows, x, self.cohorts.of)

    def _settle(self, until: float) -> None:
        """The level of a cohort whose window has closed becomes part of its rows."""
        closed = self.cohorts.level * (self.cohorts.last <= until)
        for rows in self.recent.rows, self.pool.rows:
            rows.shift = rows.shift + closed[self.cohorts.of(rows.time)]
        self.cohorts.settle(until)

    @property
    def _width(self) -> int:
        return min(MAX_COLUMNS, isqrt(_MAX_CELLS // max(len(self.seats), 1)))

    def _remember(self, leaving: Bools) -> None:
        """Or a poor arm that is still on offer would be tried all over again."""
        row, heard = self.seats.row[leaving], self.seats.heard[leaving]
        typical = self.link.mean(self.posterior.own[leaving] @ self.posterior.typical)
        self.remembered = grown(self.remembered, row.max(initial=-1) + 1).copy()
        self.remembered[row] += np.column_stack([heard, heard * typical])

    def _reseat(self, stays: Bools, new: Ints, time: float) -> None:
        self.seats = self.seats.where(stays).joined_by(new, time)
        self.recent.reseat(np.flatnonzero(stays))
        self._rearrange(np.flatnonzero(stays), *self.layout.narrowed(self._width))

    def _revise_layout(self) -> None:
        counts = np.ceil(self.recent.rows.count) + 1e-9
        layout, kept = self.layout.revised(
            self.recent.terms, counts, added=self.unrevised, width=self._width, born=self.recent.after
        )
        if not len(self.layout) == len(kept) == len(layout):
            self._rearrange(np.arange(len(self.seats)), layout, kept)
        self.layout, self.unrevised = layout, 0

    def _rearrange(self, seats: Ints, layout: Layout, columns: Ints) -> None:
        """Keep these seats and columns of all that is indexed by them, and make room for the new ones."""
        self.pool = self.pool.rearranged(seats, columns, self.posterior.own, (len(self.seats), len(layout)))
        self.posterior.rearrange(seats, columns, len(self.seats), layout)
        self.layout = layout

    def _arm_matrix(self, arms: ArmTable) -> Floats:
        texts = (arms.descriptions.get(arms.ids[row]) for row in self.seats.row.tolist())
        terms = Terms.of(from_json(text).get("features") if text else None for text in texts)
        if len(terms.keys):
            self.arm_layout, kept = self.arm_layout.revised(
                terms, np.ones(len(terms)), added=1, width=MAX_ARM_COLUMNS, least=1
            )
            shape = len(self.arm_layout), len(self.layout)
            self.posterior.shared = padded(self.posterior.shared[kept], shape)
        return self.arm_layout.matrix(terms)


def _between(events: Events, start: float, end: float) -> Events:
    return events.where(lambda decisions: (start <= decisions.time) & (decisions.time < end))
