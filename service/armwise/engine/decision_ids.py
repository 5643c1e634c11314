"""A decision id is the experiment's name and the decision's address, signed with the experiment's secret.

Any replica can thus check an id and place its reward without looking the decision up.
"""

from hashlib import blake2s
from hmac import compare_digest
from secrets import randbits

from armwise.store.entries import ADDRESS, Address

_SIGNATURE_BYTES = 10
_TAIL = 1 + 2 * (ADDRESS.size + _SIGNATURE_BYTES)


def experiment_of(decision_id: str) -> str:
    return decision_id[:-_TAIL]


class DecisionIds:
    def __init__(self, name: str, secret: str) -> None:
        self._prefix = f"{name}-"
        self._keyed = blake2s(key=secret.encode(), digest_size=_SIGNATURE_BYTES)

    def write(self, *address: int) -> str:
        packed = ADDRESS.pack(*address)
        return self._prefix + (packed + self._sign(packed)).hex()

    def off_the_record(self) -> str:
        return self.write(randbits(63), 0, 0, 0, 0, 0)

    def read(self, decision_id: str) -> Address | None:
        """None unless this experiment gave the id out."""
        try:
            signed = bytes.fromhex(decision_id.removeprefix(self._prefix))
        except ValueError:
            return None
        packed = signed[: ADDRESS.size]
        if not compare_digest(signed[ADDRESS.size :], self._sign(packed)):
            return None
        return Address._make(ADDRESS.unpack(packed))

    def _sign(self, packed: bytes) -> bytes:
        signature = self._keyed.copy()
        signature.update(packed)
        return signature.digest()
