"""Callers that arrive while a commit is in flight share the next one.

There is no timer: a lone caller waits for nothing, and groups grow by themselves with the load.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property
from typing import Generic, TypeVar

from armwise.errors import Overloaded

GROUP_SIZE = 2_048
"""A group takes no further callers once it has this many items."""
MAX_WAITING = 30_000

Item = TypeVar("Item")
Result = TypeVar("Result")


class GroupCommit(Generic[Item, Result]):
    def __init__(self, commit: Callable[[list[Item]], Awaitable[list[Result]]]) -> None:
        """`commit` gives one result for each item, in order. What it raises, all its callers get."""
        self._commit = commit
        self._queue: deque[tuple[Sequence[Item], asyncio.Future[list[Result]]]] = deque()
        self._waiting = 0
        self._task: asyncio.Task[None] | None = None

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        """Asked for once, since on Python 3.11 asking is a system call."""
        return asyncio.get_running_loop()

    def submit(self, items: Sequence[Item]) -> asyncio.Future[list[Result]]:
        if self._waiting >= MAX_WAITING:
            raise Overloaded(f"{self._waiting} items are already waiting; try again shortly")
        future: asyncio.Future[list[Result]] = self._loop.create_future()
        self._queue.append((items, future))
        self._waiting += len(items)
        if self._task is None:
            self._task = self._loop.create_task(self._drain())
        return future

    def fail_waiting(self, error: Exception) -> None:
        """Give the error to all whose turn has not come."""
        while self._queue:
            self._fail(self._take()[1], error)

    async def _drain(self) -> None:
        try:
            while self._queue:
                items, callers = self._take()
                try:
                    results = await self._commit(items)
                except Exception as error:
                    self._fail(callers, error)
                    continue
                for part, future in callers:
                    if not future.done():
                        future.set_result(results[part])
        finally:
            self._task = None

    def _take(self) -> tuple[list[Item], list[tuple[slice, asyncio.Future[list[Result]]]]]:
        items: list[Item] = []
        callers = []
        while self._queue and len(items) < GROUP_SIZE:
            more, future = self._queue.popleft()
            callers.append((slice(len(items), len(items) + len(more)), future))
            items += more
        self._waiting -= len(items)
        return items, callers

    def _fail(self, callers: list[tuple[slice, asyncio.Future[list[Result]]]], error: Exception) -> None:
        for _, future in callers:
            if not future.done():
                future.set_exception(error)
