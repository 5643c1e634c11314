"""What `choose` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self


class Slot(NamedTuple):
    arm: str
    probability: float | None


@dataclass(frozen=True, slots=True)
class Decision:
    arm: str
    decision_id: str | None
    """None for a fallback. `reward` accepts that and does nothing."""
    probability: float | None
    mode: str
    """The service's mode, or `fallback`."""
    slate: tuple[Slot, ...]
    """Every arm to show, in order. Without `count` it is just `arm`."""
    error: str | None = None
    """Why this is a fallback."""

    @classmethod
    def from_reply(cls, reply: dict[str, Any]) -> Self:
        slate = tuple(Slot(slot["arm"], slot["probability"]) for slot in reply.get("slate") or [reply])
        return cls(reply["arm"], reply["decision_id"], reply["probability"], reply["mode"], slate)

    @classmethod
    def fallback(cls, arms: Sequence[str], error: str) -> Self:
        return cls(arms[0], None, None, "fallback", tuple(Slot(arm, None) for arm in arms), error)
