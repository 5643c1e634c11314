"""Counts and log lines, so that nothing goes wrong in silence and nothing floods the log."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

logger = logging.getLogger("armwise_client")

_QUIET_SECONDS = 10


@dataclass(frozen=True, slots=True)
class LostReward:
    reward: dict[str, Any]
    """Its fields, which `reward(**fields)` takes again."""
    outcome: str
    """The service's `unknown`, `conflict`, `expired` or `invalid`, or the client's `dropped`."""
    detail: str


class Reports:
    def __init__(self, on_lost: Callable[[LostReward], object] | None) -> None:
        self._on_lost = on_lost
        self._lock = threading.RLock()
        self._counts: Counter[str] = Counter()
        self._quiet_until: dict[str, float] = {}

    def counts(self) -> Counter[str]:
        with self._lock:
            return self._counts.copy()

    def count(self, what: str, times: int = 1) -> int:
        with self._lock:
            self._counts[what] += times
            return self._counts[what]

    def warn(self, what: str, message: str, times: int = 1, *, always: bool = False) -> None:
        """Count, and log unless the same kind of trouble was logged lately."""
        total, now = self.count(what, times), time.monotonic()
        if always or now >= self._quiet_until.get(what, 0):
            self._quiet_until[what] = now + _QUIET_SECONDS
            logger.warning("armwise: %s (%s so far: %d)", message, what, total)

    def lost(self, rewards: Sequence[dict[str, Any]], outcome: str, detail: str) -> None:
        message = f"{len(rewards)} reward(s) not counted: {detail}"
        self.warn(outcome, message, len(rewards), always=len(rewards) > 1)
        if self._on_lost:
            for reward in rewards:
                try:
                    self._on_lost(LostReward(reward, outcome, detail))
                except Exception:
                    logger.exception("armwise: on_lost raised")
