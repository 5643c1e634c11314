"""How large an experiment's log is, how large it will grow, and how much of it may go."""

import math
from dataclasses import dataclass, field

from armwise.store.entries import TICKS
from armwise.store.log import Poll
from armwise_policies.codec import stored

_PARTS = 16
"""The settled log is dropped in about this many parts."""
_INFLOW_SECONDS = 300
_OVERHEAD = 1.3
"""Redis's memory for each byte of log, with the marks and the allocator's slack."""


@stored("ledger")
@dataclass
class Ledger:
    open_bytes: int = 0
    kept: list[list[int]] = field(default_factory=list)
    """Parts of the settled log, oldest first: [last tick, last decision's tick, bytes]."""
    surplus: list[int] = field(default_factory=lambda: [0, 0])
    """The same two ticks for the newest part beyond the cap."""
    inflow: float = 0.0
    """Bytes a second, averaged over the last few minutes."""
    updated: float = 0.0

    def note(self, poll: Poll, marks_bytes: int, cap: float) -> None:
        now = poll.now / TICKS
        self.inflow = self._inflow_at(now) + poll.fresh.size / _INFLOW_SECONDS
        self.updated = now
        self.open_bytes += poll.fresh.size - poll.due.size
        if poll.due.size:
            last_decision = (
                poll.due.entries[-1][0] if poll.due.entries else self.droppable(all_settled=True)[1]
            )
            size = poll.due.size + marks_bytes
            if self.kept and self.kept[-1][2] < cap / _PARTS:
                size += self.kept.pop()[2]
            self.kept.append([poll.due.last, last_decision, size])
        while self.kept and (self.kept[0][0] <= poll.trimmed or sum(part[2] for part in self.kept) > cap):
            self.surplus = self.kept.pop(0)[:2]

    def droppable(self, *, all_settled: bool) -> list[int]:
        """[last tick, last decision's tick] of what may be trimmed."""
        return self.kept[-1][:2] if all_settled and self.kept else self.surplus

    def growth(self, now: float, window: float) -> float:
        """The memory that open decisions will take beyond today's, if traffic stays as it is."""
        return max(0.0, self._inflow_at(now) * window - self.open_bytes) * _OVERHEAD

    def _inflow_at(self, now: float) -> float:
        return self.inflow * math.exp(-max(0.0, now - self.updated) / _INFLOW_SECONDS)
