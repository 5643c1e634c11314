"""An experiment's definition in Redis: its settings, their history, its pin, and its deletion."""

from dataclasses import dataclass
from secrets import token_hex
from typing import Any, NamedTuple

import orjson

from armwise.errors import Conflict, UnknownExperiment
from armwise.store.connection.link import Link, Purpose
from armwise.store.entries import TICKS
from armwise.store.keys import Keys
from armwise.store.registry import Registry
from armwise.store.users import BUCKETS
from armwise_policies.settings import Settings

_KEYS_PER_CALL = 1_000


class Stale(Exception):
    """The caller's definition is no longer the stored one, and nothing was written."""


@dataclass(frozen=True)
class Definition:
    name: str
    settings: Settings
    revision: int
    pin: str | None
    created: float
    version: str
    """Changes with the settings or the pin."""
    secret: str
    """Signs decision ids and salts users. An experiment made again under the same name has another."""
    meaning: dict[str, str | bool]
    """`Settings.meaning` of all the revisions under which data may have been stored."""


class Revision(NamedTuple):
    revision: int
    time: float
    settings: Settings


class Definitions:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._registry = Registry(link)

    async def read(self, name: str, purpose: Purpose = Purpose.BACKGROUND) -> Definition | None:
        fields = ("version", "settings", "revision", "pin", "created", "secret", "meaning")
        found = await self._link.command("HMGET", Keys(name).meta, *fields, purpose=purpose)
        version, settings, revision, pin, created, secret, meaning = found
        if version is None:
            return None
        return Definition(
            name=name,
            settings=Settings.model_validate_json(settings),
            revision=int(revision),
            pin=pin.decode() or None,
            created=int(created) / TICKS,
            version=version.decode(),
            secret=secret.decode(),
            meaning=orjson.loads(meaning),
        )

    async def require(self, name: str) -> Definition:
        if (definition := await self.read(name)) is None:
            raise UnknownExperiment(name)
        return definition

    async def history(self, name: str, most: int | None = None) -> list[Revision]:
        """From the first revision on."""
        entries = await self._link.command("LRANGE", Keys(name).history, 0, most - 1 if most else -1)
        return [
            Revision(revision, int(tick) / TICKS, Settings.model_validate_json(settings))
            for revision, (tick, settings) in enumerate((entry.split(b" ", 1) for entry in entries), 1)
        ]

    async def put(self, name: str, given: Settings) -> bool:
        """Create the experiment or replace its settings. Returns whether it is new."""
        while True:
            old = await self.read(name)
            settings = given.completed(await self._usual_controls(old) if old else ())
            bound = old.meaning if old else {}
            changed = [field for field, value in settings.meaning.items() if bound.get(field, value) != value]
            if old is None:
                await self.finish_deleting(name)
            if old and _spelt_out(old.settings) == _spelt_out(settings):
                break
            status = await self._configure(name, old, old.pin if old else None, settings, bool(changed))
            if status == b"in_use":
                raise Conflict(
                    f"{changed[0]}: it cannot change once there are decisions; use a new experiment"
                )
            if status == b"ok":
                break
        await self._registry.add(name)  # Last, since a name that is listed with nothing behind it looks lost.
        return old is None

    async def pin(self, name: str, arm: str | None) -> None:
        while await self._configure(name, await self.require(name), arm) != b"ok":
            pass

    async def delete(self, name: str) -> None:
        """Remove every key of the experiment. If this is cut short, any worker finishes it."""
        definition = await self.require(name)
        sticky = int(definition.settings.sticky)
        named = {"step": "bury", "secret": definition.secret, "sticky": str(sticky)}
        await self._link.run("delete", [Keys(name).meta], named)
        await self.finish_deleting(name)

    async def being_deleted(self, name: str) -> bool:
        return bool(await self._link.command("HEXISTS", Keys(name).meta, "deleted"))

    async def has_trace(self, name: str) -> bool:
        """Whether it exists or is being deleted."""
        return bool(await self._link.command("EXISTS", Keys(name).meta))

    async def finish_deleting(self, name: str) -> None:
        keys = Keys(name)
        secret, sticky = await self._link.command("HMGET", keys.meta, "deleted", "sticky")
        if secret is None:
            return

        async def unlink(doomed: list[Any], step: str = "unlink") -> None:
            await self._link.run("delete", [keys.meta, *doomed], {"step": step, "secret": secret.decode()})

        start = 0
        while some := await self._link.command("ZRANGE", keys.companions, start, start + _KEYS_PER_CALL - 1):
            await unlink(some)
            start += _KEYS_PER_CALL
        for start in range(0, BUCKETS if sticky == b"1" else 0, _KEYS_PER_CALL):
            await unlink([keys.users(bucket) for bucket in range(start, start + _KEYS_PER_CALL)])
        await unlink([keys.history, keys.log, keys.state, keys.writers, keys.companions])
        await self._registry.remove(name)
        await unlink([], "lift")

    async def _usual_controls(self, old: Definition) -> list[str | None]:
        """The first arm at creation, and the control of the moment."""
        at_creation = [
            arm.id for first in await self.history(old.name, 1) for arm in first.settings.listed[:1]
        ]
        return [*at_creation, old.settings.control]

    async def _configure(
        self,
        name: str,
        old: Definition | None,
        pin: str | None,
        settings: Settings | None = None,
        needs_empty: bool = False,
    ) -> bytes:
        keys = Keys(name)
        named = {
            "previous": old.version if old else "",
            "version": token_hex(8),
            "secret": token_hex(16),
            "needs_empty": needs_empty,
            "window": round(settings.window * TICKS) if settings else 0,
        }
        documents: list[str | bytes] = []
        if settings:
            with_earlier = (old.meaning if old else {}) | settings.meaning
            documents = [settings.model_dump_json(), *map(orjson.dumps, (settings.meaning, with_earlier))]
        return await self._link.run("configure", [keys.meta, keys.history], named, pin or "", *documents)


def _spelt_out(settings: Settings) -> bytes:
    """For comparing, since to == a feature that is true is the number 1."""
    return orjson.dumps(settings.model_dump(mode="json"), option=orjson.OPT_SORT_KEYS)
