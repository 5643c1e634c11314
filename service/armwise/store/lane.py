"""One connection to one server. Calls made while a round trip is in flight share the next one."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from hiredis import pack_command
from redis import exceptions
from redis.asyncio.connection import AbstractConnection

from armwise.group_commit import GroupCommit
from armwise.store.patience import Patience
from armwise.store.scripts import Script

Argument = str | bytes | int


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

    def __init__(self, connect: Callable[[], AbstractConnection], patience: float) -> None:
        super().__init__(self._round_trip)
        self._connection = connect()
        self._patience = patience

    async def close(self) -> None:
        await self._connection.disconnect(nowait=True)

    async def _round_trip(self, calls: list[Call]) -> list[Any]:
        try:
            async with Patience(self._patience):
                try:
                    return await self._exchange(calls)
                except exceptions.ConnectionError:  # The connection may merely have grown old.
                    await self.close()
                    return await self._exchange(calls)
        except (exceptions.RedisError, OSError) as error:
            await self.close()
            self.fail_waiting(error)
            raise

    async def _exchange(self, calls: Sequence[Call], *, in_full: bool = False) -> list[Any]:
        await self._connection.send_packed_command(
            b"".join([call.packed(in_full=in_full) for call in calls]), check_health=False
        )
        replies = [await self._read() for _ in calls]
        unloaded = [place for place, reply in enumerate(replies) if type(reply) is exceptions.NoScriptError]
        if unloaded:
            again = await self._exchange([calls[place] for place in unloaded], in_full=True)
            for place, reply in zip(unloaded, again, strict=True):
                replies[place] = reply
        return replies

    async def _read(self) -> Any:
        try:
            return await self._connection.read_response()
        except exceptions.ResponseError as error:
            return error
