"""The store as a whole: its format, its identity, and which experiments it holds."""

from secrets import token_hex

from armwise.errors import CannotStart
from armwise.store import keys
from armwise.store.connection.link import Link, Purpose

FORMAT = 1
"""Covers every key in keys.py and the stored state. Raise it only together with a migration."""


class Registry:
    def __init__(self, link: Link) -> None:
        self._link = link

    async def open(self) -> str:
        """The store's identity, which an empty store is given now. Refuses a format it does not know."""
        if (identity := await self.identity()) is None:
            await self._link.command("HSETNX", keys.STORE, "format", FORMAT)
            await self._link.command("HSETNX", keys.STORE, "id", token_hex(8))
            return await self.open()
        return identity

    async def identity(self) -> str | None:
        stored_format, identity = await self._link.command("HMGET", keys.STORE, "format", "id")
        if stored_format not in (None, b"%d" % FORMAT):
            raise CannotStart(
                f"The store holds format {stored_format.decode()}, and this armwise reads format {FORMAT}. "
                "Run the version that wrote it, or a later one. Nothing was changed."
            )
        return identity and identity.decode()

    async def names(self, purpose: Purpose = Purpose.BACKGROUND) -> list[str]:
        stored = await self._link.command("SMEMBERS", keys.EXPERIMENTS, purpose=purpose)
        return sorted(name.decode() for name in stored)

    async def has(self, name: str) -> bool:
        return bool(await self._link.command("SISMEMBER", keys.EXPERIMENTS, name))

    async def add(self, name: str) -> None:
        if not await self.has(name):  # A full store refuses even an SADD that adds nothing.
            await self._link.command("SADD", keys.EXPERIMENTS, name)

    async def remove(self, name: str) -> None:
        await self._link.command("SREM", keys.EXPERIMENTS, name)
