"""A decision in the making. It holds only once the store has taken it."""

from collections.abc import Sequence
from dataclasses import dataclass

from armwise.messages import ChooseRequest, Decision, Mode
from armwise.store.entries import Address, Offer
from armwise_policies.arms import Arm


@dataclass(slots=True)
class Proposal:
    place: int
    """Among the requests of its group."""
    request: ChooseRequest
    offer: Offer
    count: int
    mode: Mode = "policy"
    flags: int = 0
    """As in entries.py; 0 if it is not to go on record."""
    state: int = 0
    after: Address | None = None
    arms: Sequence[int] = ()
    """Codes by slot. Empty until settled by a rule or drawn from the policy."""
    probabilities: Sequence[float] = ()
    chances: bytes = b""
    decision_id: str = ""

    def fix(self, mode: Mode, code: int) -> None:
        """Serve this arm for certain. The rest of a slate follows in the order offered."""
        self.mode = mode
        self.arms = [code, *map(ord, self.offer.replace(chr(code), "")[: self.count - 1])]
        self.probabilities = [1.0] * self.count

    def decision(self, arms: Sequence[Arm]) -> Decision:
        decision: Decision = {
            "decision_id": self.decision_id,
            "arm": arms[self.arms[0]].id,
            "probability": self.probabilities[0],
            "mode": self.mode,
        }
        if self.request.count:
            slots = zip(self.arms, self.probabilities, strict=True)
            decision["slate"] = [{"arm": arms[code].id, "probability": chance} for code, chance in slots]
        return decision
