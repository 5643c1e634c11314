"""Who may call what."""

from enum import IntEnum
from hashlib import blake2s
from urllib.parse import urlsplit

from armwise.config import Config, is_loopback
from armwise.errors import Forbidden, Unauthorized


class Level(IntEnum):
    OPEN = 0
    API = 1
    ADMIN = 2


_OPEN_PATHS = {"/", "/healthz", "/readyz", "/docs", "/openapi.json", "/favicon.ico"}
_API_PATHS = {"/choose", "/choose/batch", "/reward", "/reward/batch", "/metrics"}


def level_needed(path: str) -> Level:
    """A path that is not named here needs the admin key. The pages' own files hold no data."""
    if path in _API_PATHS or path.startswith("/ofrep/"):
        return Level.API
    return Level.OPEN if path in _OPEN_PATHS or path.startswith(("/dashboard/", "/docs/")) else Level.ADMIN


class Access:
    def __init__(self, config: Config) -> None:
        # Looking a key up by its digest takes no longer for a near miss than for a far one.
        self._levels = {_digest(key.encode()): Level.API for key in config.api_key}
        self._levels |= {_digest(key.encode()): Level.ADMIN for key in config.admin_key}
        self._local_host: bytes | None = None

    def check(self, needed: Level, headers: dict[bytes, bytes]) -> None:
        if not self._levels:
            self._check_local(headers)
        elif needed:
            scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
            held = self._levels.get(_digest(key.strip())) if scheme.lower() == b"bearer" else None
            if held is None:
                raise Unauthorized("Authorization: send a valid key as `Bearer <key>`")
            if held < needed:
                raise Forbidden("Authorization: this route needs a key from ARMWISE_ADMIN_KEY")

    def _check_local(self, headers: dict[bytes, bytes]) -> None:
        """With no keys, a web page must not reach the service through its visitor's browser."""
        host = headers.get(b"host", b"localhost")
        if host != self._local_host:
            if not is_loopback(_host_name(host)):
                raise Forbidden("Host: with no keys set, only localhost is served; set ARMWISE_ADMIN_KEY")
            self._local_host = host
        if (origin := headers.get(b"origin")) is not None and origin.partition(b"://")[2] != host:
            raise Forbidden("Origin: with no keys set, pages of other sites are refused; call from a backend")


def _digest(key: bytes) -> bytes:
    return blake2s(key).digest()


def _host_name(host: bytes) -> str:
    try:
        return urlsplit("//" + host.decode()).hostname or ""
    except ValueError:
        return ""
