"""Whether rewards have stopped coming for a while, by the rule in `delays.py`, and what is owed meanwhile.

A stall does two kinds of harm. While it lasts, visits seem to pay nothing. Afterwards its backlog makes
rewards seem slow, so that too many are awaited.
"""

from dataclasses import dataclass

from armwise_policies.arrays import Floats
from armwise_policies.codec import stored
from armwise_policies.models.journeys.clock import TINY


@stored("journey_stall")
@dataclass
class Stall:
    chance: float = 0.0
    """As judged at the end of the last fold: a fold that brings rewards was no silence, however long."""
    heard_until: float = 0.0
    """When the last reward came, or how far a backlog has been worked off."""
    last_decision: float = 0.0
    backlog_until: float = 0.0
    """A backlog is given as long to come in as the stall lasted."""

    def advance(self, now: float) -> None:
        self.backlog_until = max(self.backlog_until, now + self.chance * (now - self.heard_until))

    def held_up(self, delay: Floats, usual: Floats, now: float) -> Floats:
        """How much of each delay is put down to a stall: what exceeds the usual, up to the stall's length."""
        return (delay - usual).clip(0, max(self.backlog_until - now, 0))

    def hear(self, due: float, now: float) -> float:
        """Rewards came, the latest of them due at this time. Returns the share of the silence left."""
        left = max(self.last_decision - due, 0) / max(self.last_decision - self.heard_until, TINY)
        left = self.chance * min(left, 1)
        self.heard_until = due if left else now
        return left
