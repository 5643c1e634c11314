"""A time limit that measures the other side, not this worker."""

import asyncio
from types import TracebackType

_STEP = 0.02


class Patience:
    """Like `asyncio.timeout`, but counted in short steps, of which a stall of the event loop uses only one.

    A worker that was busy with a large batch thus does not blame Redis for a reply that it had yet to read.
    """

    def __init__(self, seconds: float) -> None:
        self._steps = round(seconds / _STEP)
        self._timeout = asyncio.timeout(None)

    async def __aenter__(self) -> None:
        await self._timeout.__aenter__()
        self._timer = asyncio.get_running_loop().call_later(_STEP, self._step)

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._timer.cancel()
        await self._timeout.__aexit__(kind, error, trace)

    def _step(self) -> None:
        self._steps -= 1
        if self._steps > 0:
            self._timer = asyncio.get_running_loop().call_later(_STEP, self._step)
        else:
            self._timeout.reschedule(0)
