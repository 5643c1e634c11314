"""Readers who react to what they are shown, and the pipeline that brings their rewards in, late."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from armwise_lab.simulate.world import World
from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats, Ints
from armwise_policies.events import Decisions, Events, Rewarded, Settled
from armwise_policies.rules import DAY

_EPOCH = 1.8e9
"""The virtual clock starts at a real Unix time, so that it rounds as the real one does."""
_PACKETS = 32
"""More clicks than this on one arm in one period travel in packets that share a delay."""
_ARM, _SLOT, _TIME, _COUNT, _VALUE, _DUE = range(6)


class Readers:
    """Times are in periods here, and in seconds in the events."""

    def __init__(self, world: World, arms: Sequence[Arm], settle: bool, rng: np.random.Generator) -> None:
        self._world, self._arms, self._settle, self._rng = world, arms, settle, rng
        self._on_the_way = np.zeros((6, 0))
        self._open: deque[tuple[int, Floats]] = deque()
        self._slots = np.array(world.slots)[:, None]
        self.earned = 0.0

    @staticmethod
    def window_seconds(world: World) -> float:
        return min(max(world.feedback.longest_wait * world.period_seconds, 1), 90 * DAY)

    def visit(self, shown: Ints, live: Ints, means: Floats, amounts: Floats, start: int, end: int) -> Events:
        """The events of these periods, in which each live arm was `shown` (slots, arms) so often."""
        slot, place = shown.nonzero()
        decided = np.zeros((6, len(slot)))
        decided[_ARM], decided[_SLOT], decided[_COUNT] = live[place], slot, shown[slot, place]
        decided[_TIME] = (start + end) / 2
        source, count, value = self._react(
            shown[slot, place], (self._slots * means)[slot, place], amounts[place]
        )
        rewards = decided[:, source]
        rewards[_COUNT], rewards[_VALUE] = count, value
        rewards[_DUE] = self.due(rewards[_TIME], place[source])
        self.earned += float(count @ value)
        if self._settle:
            unrewarded = decided.copy()
            unrewarded[_COUNT] -= np.bincount(source, count, len(slot))
            self._open.append((end, np.hstack([rewards, unrewarded[:, unrewarded[_COUNT] > 0]])))
        return Events(
            now=self._seconds(end),
            decided=self._decisions(decided),
            rewarded=self._hand_over(rewards, end),
            settled=self._close(end),
        )

    def _react(self, shown: Ints, means: Floats, amounts: Floats) -> tuple[Ints, Ints, Floats]:
        """For each reward: the row that earned it, for how many decisions it stands, and its value."""
        reward, rng = self._world.reward, self._rng
        hits = shown if reward.kind == "normal" else rng.binomial(shown, means)
        packets = (
            hits
            if reward.kind != "binary"
            else np.minimum(hits, _PACKETS if self._world.feedback.delay else 1)
        )
        source = np.arange(len(hits)).repeat(packets)
        nth = np.arange(len(source)) - (packets.cumsum() - packets)[source]
        count = (hits[source] + nth) // packets[source]
        if reward.kind == "normal":
            value = rng.normal(means[source], reward.deviation)
            return source, count, value if reward.lowest is None else np.maximum(value, reward.lowest)
        if reward.kind == "revenue":
            sizes = rng.lognormal(-(reward.deviation**2) / 2, reward.deviation, len(source))
            return source, count, amounts[source] * sizes
        return source, count, np.ones(len(source))

    def due(self, time: Floats, place: Ints) -> Floats:
        """When the rewards of decisions made at these times, for these live arms, are handed over."""
        feedback = self._world.feedback
        due = time
        if feedback.delay:
            delay = np.array(feedback.delay)[place] if isinstance(feedback.delay, list) else feedback.delay
            within = -np.expm1(-feedback.cutoff / (delay + 1e-12))
            due = time - delay * np.log1p(-within * self._rng.random(len(time)))
        if feedback.every > 1:
            due = np.ceil(due / feedback.every) * feedback.every
        if feedback.stall:
            due = np.where((due >= feedback.stall[0]) & (due < feedback.stall[1]), feedback.stall[1], due)
        return due

    def _hand_over(self, rewards: Floats, now: int) -> list[Rewarded]:
        waiting = np.hstack([self._on_the_way, rewards])
        ready = waiting[_DUE] <= now
        rows, self._on_the_way = waiting[:, ready], waiting[:, ~ready]
        if not rows.size:
            return []
        return [Rewarded(of=self._decisions(rows), value=rows[_VALUE], arrived=self._seconds(rows[_DUE]))]

    def _close(self, now: int) -> Settled | None:
        closed = []
        while self._open and self._open[0][0] + self._world.feedback.longest_wait <= now:
            closed.append(self._open.popleft()[1])
        if not closed:
            return None
        rows = np.hstack(closed)
        return Settled(of=self._decisions(rows), reward=rows[_VALUE])

    def _decisions(self, rows: Floats) -> Decisions:
        arm, slot, _, count = rows[: _COUNT + 1].astype(np.int64)
        return Decisions(arms=self._arms, arm=arm, slot=slot, count=count, time=self._seconds(rows[_TIME]))

    def _seconds(self, periods: Any) -> Any:
        return _EPOCH + periods * self._world.period_seconds
