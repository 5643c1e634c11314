"""One worker's unbroken run of decisions in an experiment's log.

A writer numbers its decisions, and Redis keeps the count. That one number recognises a write that is sent
twice, shows when the store has lost writes, and tells whether a rewarded decision exists. It stays true
because a writer is never used again after a write that failed or found a gap.
"""

import time
from collections.abc import Sequence
from secrets import randbelow

from armwise.store.catalog import Catalog
from armwise.store.connection.link import Link, Purpose
from armwise.store.definitions import Definition, Stale
from armwise.store.entries import TICKS, DecisionBlock
from armwise.store.keys import Keys
from armwise.store.marks import runs_in
from armwise.store.users import Seat

_MOST_DECISIONS = 2**31
_WORTH_A_FOLD = 64
_DEADLINE = Purpose.DECISIONS.value - 0.01


class Writer:
    def __init__(self, link: Link, keys: Keys, definition: Definition, redis_ahead: float = 0.0) -> None:
        self._link, self._keys, self.definition = link, keys, definition
        self.id = 1 + randbelow(2**31 - 1)
        self.written = 0
        self.usable = True
        self.redis_ahead = redis_ahead
        """Redis's clock less this worker's monotonic one, at the least. Known after the first reply."""
        self._last_tick = 0
        self._fixed_keys = [keys.meta, keys.log, keys.writers, keys.catalog(self.id), keys.companions]
        self.catalog = Catalog()
        self.catalog.revision = definition.revision
        self.catalog.holdout = definition.settings.holdout
        self.catalog.caps = definition.settings.caps
        self.catalog.compared = list(definition.settings.compared)

    async def append(self, blocks: Sequence[DecisionBlock], seats: Sequence[Seat] = ()) -> int | None:
        """Returns the tick of the first block; the others follow one by one.

        Returns None, having written nothing, if the call took too long, the store has lost this writer's
        last writes, or another worker has just seated one of the users. With nothing to write, it still
        checks that the definition is the stored one.
        """
        after = self.written + sum([block.size for block in blocks])
        page = self.catalog.unstored_page() if blocks else b""
        named = {
            "version": self.definition.version,
            "writer": str(self.id),
            "first": self.written,
            "next": after,
            "blocks": len(blocks),
            "marks": [self._keys.marks(*run) for run in runs_in(blocks)],
            "sticky": self.definition.settings.sticky,
            "pressing": bool(page) or after // _WORTH_A_FOLD > self.written // _WORTH_A_FOLD,
            # A write that arrives after this worker gave up on it must record nothing.
            "deadline": int((time.monotonic() + self.redis_ahead + _DEADLINE) * TICKS),
        }
        self.usable = False  # Until a reply says what happened.
        status, clock, tick = await self._link.run(
            "append",
            self._fixed_keys + [seat.key for seat in seats],
            named,
            page,
            *[block.pack() for block in blocks],
            *[word for seat in seats for word in seat[1:]],
            purpose=Purpose.DECISIONS,
        )
        self.usable = status != b"gap" and after < _MOST_DECISIONS
        self.redis_ahead = clock / TICKS - time.monotonic()
        if status == b"stale":
            raise Stale
        if status == b"gap" and tick < self._last_tick:  # Otherwise its decisions were merely trimmed.
            self._link.report("rewound", f"The store has lost recent decisions of {self._keys.name!r}.")
        if status != b"ok":
            return None
        if blocks:
            self.written, self._last_tick = after, tick
        if page:
            self.catalog.mark_stored()
        return tick
