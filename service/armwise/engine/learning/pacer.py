"""Shares one core between answering requests and learning."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

PERIOD = 0.05
"""The shortest pause between two rounds of one learner."""

_SHARE_WHEN_BUSY = 0.1
_SHARE_WHEN_QUIET = 0.7
_POLL_COST, _FOLD_COST = 0.0002, 0.0012
"""About what a round spends beside its steps: on its calls to Redis, and on the new snapshot's first use."""
_LOAD_SECONDS = 0.1
_LONG_STEP, _PEAK_KEPT = 0.01, 0.8

Result = TypeVar("Result")


class Pacer:
    """Learners take turns, so that together they use what requests leave, and at least a small share."""

    def __init__(self) -> None:
        self._share = _SHARE_WHEN_QUIET
        self._next_turn = 0.0
        self._since, self._cpu_then, self._learning = time.monotonic(), time.process_time(), 0.0
        self._step_cpu = self._step_wall = _LONG_STEP

    @property
    def _slowdown(self) -> float:
        """The time that a second of CPU takes: more than 1 where the core is shared or the CPU is capped."""
        return self._step_wall / self._step_cpu

    def note_step(self, cpu: float, wall: float) -> None:
        """Of a step that had the interpreter to itself."""
        kept = 0.5 ** (cpu / _LOAD_SECONDS)
        self._step_cpu, self._step_wall = self._step_cpu * kept + cpu, self._step_wall * kept + wall

    async def rest(self, cost: float) -> None:
        """Wait for the next turn of a learner whose last round took this much CPU time."""
        now = time.monotonic()
        cost += _FOLD_COST if cost else _POLL_COST
        self._note(cost, now)
        self._next_turn = max(self._next_turn, now) + cost * self._slowdown / self._share
        await asyncio.sleep(max(self._next_turn - now, PERIOD))

    def _note(self, cost: float, now: float) -> None:
        self._learning += cost
        if now - self._since > _LOAD_SECONDS:
            requests = (time.process_time() - self._cpu_then - self._learning) / (now - self._since)
            self._share = max(_SHARE_WHEN_BUSY, _SHARE_WHEN_QUIET - max(requests * self._slowdown, 0))
            self._since, self._cpu_then, self._learning = now, time.process_time(), 0.0


class Steps:
    """Runs one learner's computing, a step at a time, without holding up requests.

    A short step runs in the event loop, where it is cheapest. One that has lately been long gets a thread.
    """

    def __init__(self, pacer: Pacer) -> None:
        self._pacer = pacer
        self.spent = 0.0
        self._peaks: dict[str, float] = defaultdict(float)
        self._one_at_a_time = asyncio.Lock()

    async def run(self, name: str, work: Callable[[], Result], *, large: bool = False) -> Result:
        def timed() -> Result:
            start = time.thread_time()
            try:
                return work()
            finally:
                cost = time.thread_time() - start
                self.spent += cost
                self._peaks[name] = max(cost, _PEAK_KEPT * self._peaks[name])

        async with self._one_at_a_time:
            if large or self._peaks[name] > _LONG_STEP:
                return await asyncio.to_thread(timed)
            await asyncio.sleep(0)  # Requests get a turn between steps.
            spent, started = self.spent, time.perf_counter()
            result = timed()
            self._pacer.note_step(self.spent - spent, time.perf_counter() - started)
            return result
