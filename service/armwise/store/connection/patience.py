"""A time limit that measures the other side, not this worker."""

import asyncio
import time
from collections.abc import Callable
from types import TracebackType

_STEP = 0.02
_BUSY = 0.8


class Patience:
    """Like `asyncio.timeout`, but counted in short steps, of which a stall of the event loop uses only one.

    A worker that was busy with a large batch thus does not blame Redis for a reply that it had yet to read.
    """

    def __init__(self, seconds: float, on_idle: Callable[[float], None] = lambda seconds: None) -> None:
        """`on_idle` is given the length of each step in which this worker had time to spare."""
        self._on_idle = on_idle
        self._steps = round(seconds / _STEP)
        self._timeout = asyncio.timeout(None)

    async def __aenter__(self) -> None:
        await self._timeout.__aenter__()
        self._begin_step()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._timer.cancel()
        await self._timeout.__aexit__(kind, error, trace)

    def _begin_step(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_STEP, self._end_step, time.process_time())

    def _end_step(self, cpu_before: float) -> None:
        if time.process_time() - cpu_before < _BUSY * _STEP:
            self._on_idle(_STEP)
        self._steps -= 1
        if self._steps > 0:
            self._begin_step()
        else:
            self._timeout.reschedule(0)
