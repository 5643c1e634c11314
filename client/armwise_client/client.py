"""`Client` and `AsyncClient`, which differ only in how they wait."""

import asyncio
import os
import ssl
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from concurrent.futures import Future
from decimal import Decimal
from math import isnan
from numbers import Integral, Real
from typing import Any, Generic, NamedTuple, Self, TypeVar
from uuid import UUID

from armwise_client.callers import Callers
from armwise_client.connection import Address, describe, encode, given
from armwise_client.decision import Decision
from armwise_client.outbox import Outbox
from armwise_client.reports import LostReward, Reports

Id = str | int | UUID
Answer = TypeVar("Answer")


class _Parts(NamedTuple):
    callers: Callers
    outbox: Outbox
    reports: Reports


class _Base(ABC, Generic[Answer]):
    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        api_key: str | None = None,
        *,
        timeout: float = 0.5,
        on_lost: Callable[[LostReward], object] | None = None,
        max_waiting: int = 100_000,
        max_connections: int = 64,
        close_timeout: float = 5.0,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        """Make one for the whole program. The key is by default the first in ARMWISE_API_KEY."""
        if min(timeout, max_waiting, max_connections) <= 0:
            raise ValueError("timeout, max_waiting and max_connections must be above 0")
        key = os.environ.get("ARMWISE_API_KEY", "").strip(", ").split(",")[0] if api_key is None else api_key
        address = Address.parse(url, key.strip(), tls)

        def make_parts() -> _Parts:
            reports = Reports(on_lost)
            outbox = Outbox(address, reports, max_waiting, close_timeout)
            return _Parts(Callers(address, max_connections), outbox, reports)

        self._timeout, self._close_timeout = timeout, close_timeout
        self._make_parts = make_parts
        self._by_process: dict[int, _Parts] = {}

    def choose(
        self,
        experiment: str,
        *,
        fallback: str | Sequence[str],
        arms: Iterable[Id | Mapping[str, Any]] | None = None,
        user_id: Id | None = None,
        context: Mapping[str, Any] | None = None,
        count: int | None = None,
        record: bool | None = None,
        previous_user_id: Id | None = None,
        state: str | None = None,
        after: str | None = None,
        timeout: float | None = None,
    ) -> Answer:
        """The service's decision, or else `fallback` (an arm, or a slate of them) within the time-out."""
        spare = (
            list(fallback) if isinstance(fallback, Iterable) and not isinstance(fallback, str) else [fallback]
        )
        if not spare:
            raise ValueError("fallback: name at least one arm")
        request = {
            "experiment": experiment,
            "arms": arms,
            "user_id": user_id,
            "context": context,
            "count": count,
            "record": record,
            "previous_user_id": previous_user_id,
            "state": state,
            "after": after,
        }
        if isinstance(count, Integral) and count > 0:
            del spare[count:]
        return self._ask(request, spare, self._timeout if timeout is None else timeout)

    def reward(
        self,
        decision_id: Decision | str | None = None,
        value: float | Decimal = 1,
        *,
        arm: Id | None = None,
        metric: str | None = None,
        reward_id: Id | None = None,
        experiment: str | None = None,
        user_id: Id | None = None,
        final: bool | None = None,
    ) -> None:
        """Queue a reward and return at once. One for a fallback, which has no id, is ignored."""
        if isinstance(decision_id, Decision):
            decision_id = decision_id.decision_id
        if decision_id is None and experiment is None and user_id is None:
            self._parts.reports.count("ignored")
            return
        reward = {
            "decision_id": decision_id,
            "value": value,
            "arm": arm,
            "metric": metric,
            "reward_id": reward_id,
            "experiment": experiment,
            "user_id": user_id,
            "final": final,
        }
        self._parts.outbox.put(given(reward))

    @property
    def stats(self) -> Counter[str]:
        """For this process: rewards by outcome, those `waiting`, batches `retried`, and each `fallback`."""
        return self._parts.reports.counts() + Counter(waiting=len(self._parts.outbox))

    @abstractmethod
    def _ask(self, request: dict[str, Any], spare: list[str], timeout: float) -> Answer: ...

    @property
    def _parts(self) -> _Parts:
        """A forked child starts afresh: sockets, locks and waiting rewards all stay the parent's."""
        process = os.getpid()
        return self._by_process.get(process) or self._by_process.setdefault(process, self._make_parts())

    def _post(self, request: dict[str, Any], timeout: float) -> Future[Any]:
        if hasattr(context := request["context"], "items"):  # NaN is how NumPy and pandas say "missing".
            request["context"] = {
                name: value
                for name, value in context.items()
                if not (isinstance(value, Real) and isnan(value))
            }
        return self._parts.callers.post("/choose", encode(given(request)), timeout)

    def _fall_back(self, request: dict[str, Any], spare: list[str], error: Exception) -> Decision:
        cause = "no answer within the time-out" if isinstance(error, TimeoutError) else describe(error)
        self._parts.reports.warn("fallback", f"using the fallback of {request['experiment']!r}: {cause}")
        return Decision.fallback(spare, cause)

    def _flush(self, timeout: float | None) -> bool:
        return self._parts.outbox.flush(self._close_timeout if timeout is None else timeout)

    def _close(self) -> None:
        if not self._flush(None):
            self._parts.outbox.abandon()
        self._parts.callers.close()


class Client(_Base[Decision]):
    """For sync code. Threads and forked processes may share one."""

    def flush(self, timeout: float | None = None) -> bool:
        """Wait for an answer to each reward so far. False if time ran out; they are then still tried."""
        return self._flush(timeout)

    def close(self) -> None:
        """Flush, report what is left as dropped, and hang up."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, request: dict[str, Any], spare: list[str], timeout: float) -> Decision:
        try:
            reply = self._post(request, timeout)
            try:
                return Decision.from_reply(reply.result(timeout))
            finally:
                reply.cancel()
        except Exception as error:
            return self._fall_back(request, spare, error)


class AsyncClient(_Base[Coroutine[Any, Any, Decision]]):
    """For asyncio: await `choose`, `flush` and `close`. `reward` never waits, so it is a plain call."""

    async def flush(self, timeout: float | None = None) -> bool:
        return await asyncio.to_thread(self._flush, timeout)

    async def close(self) -> None:
        await asyncio.to_thread(self._close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _ask(self, request: dict[str, Any], spare: list[str], timeout: float) -> Decision:
        try:
            async with asyncio.timeout(timeout):
                return Decision.from_reply(await asyncio.wrap_future(self._post(request, timeout)))
        except Exception as error:
            return self._fall_back(request, spare, error)
