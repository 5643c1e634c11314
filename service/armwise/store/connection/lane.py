"""One connection to one server. Calls made while a round trip is in flight share the next one."""

import asyncio
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, NamedTuple

from hiredis import pack_command
from redis import exceptions
from redis.asyncio.connection import AbstractConnection

from armwise.group_commit import GroupCommit
from armwise.store.connection.patience import Patience
from armwise.store.scripts import Script

Argument = str | bytes | int
Connect = Callable[[], AbstractConnection]

FAILURES = (exceptions.RedisError, OSError)
"""What a round trip may raise."""


class Purpose(float, Enum):
    """Each has its own lane, so that none waits behind another. The value is its patience."""

    DECISIONS = 0.16
    REWARDS = 0.6
    BACKGROUND = 2.0


class Call(NamedTuple):
    """A command, or a script with its number of keys, its keys and its arguments."""

    words: tuple[Argument, ...]
    script: Script | None = None

    def packed(self, *, in_full: bool) -> bytes:
        words: Any = self.words
        if self.script:
            words = ("EVAL", self.script.source, *words) if in_full else ("EVALSHA", self.script.sha, *words)
        return pack_command(words)


class Lane(GroupCommit[Call, Any]):
    """An error reply is the result of its own call. A failed round trip fails all who wait."""

    def __init__(self, connect: Connect, patience: float) -> None:
        super().__init__(self._round_trip)
        self._connection = connect()
        self._patience = patience
        self._opening: asyncio.Task[Exception | None] | None = None
        self._closed = False
        self._waited = self._last_wait = 0.0

    def delays(self) -> tuple[float, float]:
        """Roughly how long it has waited for the server in all, and how long a call made now would."""
        return self._waited, self._last_wait * (2 if self._task else 1)

    async def close(self) -> None:
        """For good."""
        self._closed = True
        if opening := self._opening:
            opening.cancel()
            await asyncio.wait([opening])
        await self._hang_up()

    async def _round_trip(self, calls: list[Call]) -> list[Any]:
        before = self._waited
        try:
            async with Patience(self._patience, self._note_wait):
                if self._connection.is_connected and not self._opening:
                    try:
                        return await self._converse(calls)
                    except exceptions.ConnectionError:  # The connection may merely have grown old.
                        await self._hang_up()
                await self._open()
                return await self._converse(calls)
        except FAILURES as error:
            if not self._opening:
                await self._hang_up()
            self.fail_waiting(error)
            raise
        finally:
            self._last_wait = self._waited - before

    def _note_wait(self, seconds: float) -> None:
        self._waited += seconds

    async def _converse(self, calls: list[Call]) -> list[Any]:
        return await self._exchange(calls)

    async def _exchange(
        self, calls: Sequence[Call], then: Sequence[Call] = (), *, in_full: bool = False
    ) -> list[Any]:
        """The replies to the calls, and to the commands in `then`, which run after all of them."""
        if self._closed:
            raise exceptions.ConnectionError("This server is no longer in use.")
        everything = [*calls, *then]
        await self._connection.send_packed_command(
            b"".join([call.packed(in_full=in_full) for call in everything]), check_health=False
        )
        replies = [await self._read() for _ in everything]
        unloaded = [place for place, reply in enumerate(replies) if type(reply) is exceptions.NoScriptError]
        if unloaded:
            again = await self._exchange([calls[place] for place in unloaded], then, in_full=True)
            for place, reply in zip([*unloaded, *range(len(calls), len(everything))], again, strict=True):
                replies[place] = reply
        return replies

    async def _read(self) -> Any:
        try:
            return await self._connection.read_response()
        except exceptions.ResponseError as error:
            return error

    async def _open(self) -> None:
        """DNS, TLS and a login can take longer than a decision may wait, so they outlive their caller."""
        if not self._closed:
            opening = self._opening = self._opening or asyncio.create_task(self._dial())
            await asyncio.wait([opening])
            if not opening.cancelled() and (error := opening.result()):
                raise error

    async def _dial(self) -> Exception | None:
        try:
            async with Patience(Purpose.BACKGROUND.value):
                await self._connection.connect_check_health(check_health=False)
        except FAILURES as error:
            await self._hang_up()
            return error
        finally:
            self._opening = None
        return None

    async def _hang_up(self) -> None:
        await self._connection.disconnect(nowait=True)
