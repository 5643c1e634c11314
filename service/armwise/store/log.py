"""Reading an experiment's log, folding it exactly once, and trimming it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from secrets import token_hex
from typing import Any, Literal, NamedTuple, TypeVar

from armwise.errors import UnknownExperiment
from armwise.store.connection.link import Link, Purpose
from armwise.store.entries import TICKS, Address, DecisionBlock
from armwise.store.keys import Keys

FOLD_BYTES = 2**20
"""Of the log in one fold. Parsed, a page of contexts takes many times that."""
EXPORT_BYTES = 2**15
_BLOCKS_PER_CALL = 500
_SHORTEST_PAUSE = TICKS // 25
_STATE_BYTES_A_SECOND = 2**23
"""However many workers there are, folds are spaced so as to write no more than this."""

Found = TypeVar("Found")
Claim = Literal["never", "if_pressing", "if_free", "always"]
"""When a poll takes the lease, and with it the entries to fold."""


class Page(NamedTuple):
    entries: list[list[Any]]
    """Each is [tick, b"d", payload] or [tick, b"r", payload, outcomes, totals before]."""
    last: int
    """The tick up to which the log has been read."""
    size: int
    more: bool

    def decisions(self) -> list[tuple[int, DecisionBlock]]:
        return [(entry[0], DecisionBlock.unpack(entry[2])) for entry in self.entries if entry[1] == b"d"]


class Poll(NamedTuple):
    version: str
    token: str
    state: bytes | None
    """None if the caller has it already, empty if nothing has been folded yet."""
    now: int
    closed: int
    head: int
    oldest_unfolded: int
    """0 if there is none."""
    trimmed: int
    expired: int
    unknown: int
    fresh: Page
    """Entries to fold. Empty while another worker holds the lease."""
    due: Page
    """Decisions whose window has closed."""

    @property
    def has_work(self) -> bool:
        return self.fresh.size + self.due.size > 0

    @property
    def behind(self) -> bool:
        """Whether there was more to fold than fits in a page."""
        return bool(self.fresh.more or self.due.more)

    @property
    def lag(self) -> float:
        """How long the oldest entry that is not folded has waited."""
        return (self.now - self.oldest_unfolded) / TICKS if self.oldest_unfolded else 0.0

    def summary(self) -> "Poll":
        """Without what is bulky, to be kept."""
        return self._replace(
            state=None, fresh=self.fresh._replace(entries=[]), due=self.due._replace(entries=[])
        )


class Extent(NamedTuple):
    head: int
    closed: int
    dropped: int
    """The newest decision that is no longer kept."""


class Log:
    def __init__(self, link: Link, keys: Keys) -> None:
        self._link, self._keys = link, keys
        self._worker = token_hex(8)

    async def poll(self, token: str | None, lease: float, claim: Claim) -> Poll | None:
        """None if there is no such experiment."""
        keys = self._keys
        named = {
            "worker": self._worker,
            "token": token or "",
            "lease": int(lease * TICKS),
            "claim": claim,
            "budget": FOLD_BYTES,
        }
        if (reply := await self._link.run("poll", [keys.meta, keys.log, keys.state], named)) is None:
            return None
        version, stored_token, *middle, fresh, due = reply
        return Poll._make([version.decode(), stored_token.decode(), *middle, Page(*fresh), Page(*due)])

    async def is_as_polled(self, poll: Poll) -> bool:
        """Whether nothing has been trimmed, changed or deleted since."""
        version, trimmed = await self._link.command("HMGET", self._keys.meta, "version", "trimmed")
        return (version, int(trimmed or 0)) == (poll.version.encode(), poll.trimmed)

    async def swap(self, poll: Poll, state: bytes) -> str | None:
        """Store the state that came of this poll. Returns its token, or None if another worker was first."""
        token = token_hex(8)
        named = {"previous": poll.token, "token": token, "folded": poll.fresh.last, "settled": poll.due.last}
        named["pause"] = (
            0 if poll.behind else max(_SHORTEST_PAUSE, len(state) * TICKS // _STATE_BYTES_A_SECOND)
        )
        won = await self._link.run("swap", [self._keys.meta, self._keys.state], named, state)
        return token if won else None

    async def trim(self, secret: str, up_to: int, last_decision: int) -> None:
        """Drop the entries up to this tick, which must be settled, and the keys that only they needed."""
        keys = [self._keys.meta, self._keys.log, self._keys.writers, self._keys.companions]
        named = {"secret": secret, "up_to": up_to, "last_decision": last_decision}
        unneeded = await self._link.run("trim", keys, named)
        while unneeded:
            unneeded = await self._link.run("trim", keys + unneeded, named)

    async def look_up(
        self, addresses: Iterable[Address], read: Callable[[DecisionBlock, int], Found], purpose: Purpose
    ) -> dict[Address, Found]:
        """`read(block, place in it)` for each of these decisions that the log has.

        A night's clicks lie in blocks all over the log, so only a few of those are held at a time.
        """
        by_tick = defaultdict(list)
        for address in addresses:
            by_tick[address.tick].append(address)
        ticks, keys, found = list(by_tick), [self._keys.meta, self._keys.log], {}
        while ticks:
            named = {"ticks": ticks[:_BLOCKS_PER_CALL], "budget": FOLD_BYTES}
            payloads = await self._link.run("read_blocks", keys, named, purpose=purpose)
            for tick, payload in zip(ticks, payloads, strict=False):
                if payload:
                    block = DecisionBlock.unpack(payload)
                    for at in by_tick[tick]:
                        if at.writer == block.writer:
                            found[at] = read(block, at.number - block.first)
            del ticks[: len(payloads)]
        return found

    async def extent(self, secret: str) -> Extent:
        return (await self.page(secret, 0, 0))[0]

    async def page(self, secret: str, after: int, up_to: int) -> tuple[Extent, Page]:
        """How far the log reaches, and some of the decisions in (after, up_to]."""
        named = {"secret": secret, "after": after, "up_to": up_to, "budget": EXPORT_BYTES}
        if (reply := await self._link.run("read_log", [self._keys.meta, self._keys.log], named)) is None:
            raise UnknownExperiment(self._keys.name)
        return Extent(*reply[:3]), Page(*reply[3])
