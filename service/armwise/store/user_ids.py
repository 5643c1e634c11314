"""A user id as it is stored. The commonest kind, a UUID in its usual spelling, takes 16 bytes, not 36."""

import re
from functools import lru_cache

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@lru_cache(maxsize=2_048)  # A new sticky user is looked up, logged and seated in one go.
def compact(user_id: str | None) -> str | bytes | None:
    if user_id and len(user_id) == 36 and _UUID.fullmatch(user_id):
        return bytes.fromhex(user_id.replace("-", ""))
    return user_id


def spelt_out(stored: str | bytes | None) -> str | None:
    if not isinstance(stored, bytes):
        return stored
    digits = stored.hex()
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"
