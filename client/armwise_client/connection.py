"""JSON over one kept-alive HTTP connection."""

import json
import ssl
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from http.client import HTTPConnection, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID


class RefusedError(Exception):
    """The service, or a proxy before it, answered with an error."""

    def __init__(self, status: int, body: bytes, retry_after: str) -> None:
        detail = body[:200].decode(errors="replace")
        with suppress(ValueError, KeyError, TypeError):
            detail = json.loads(body)["detail"]
        super().__init__(f"HTTP {status}: {detail}")
        self.status = status
        self.retry_after = int(retry_after) if retry_after.isdecimal() else 0


@dataclass(frozen=True, repr=False)
class Address:
    host: str
    prefix: str
    headers: dict[str, str]
    tls: ssl.SSLContext | None

    @classmethod
    def parse(cls, url: str, key: str, tls: ssl.SSLContext | None) -> "Address":
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.username:
            raise ValueError("url: write it like http://127.0.0.1:8000, and pass a key as `api_key`")
        if not (key.isascii() and key.isprintable()):
            raise ValueError("api_key: it must be printable ASCII")
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        tls = (tls or ssl.create_default_context()) if parts.scheme == "https" else None
        return cls(parts.netloc, parts.path.rstrip("/"), headers, tls)


class Connection:
    """For one thread at a time."""

    def __init__(self, address: Address) -> None:
        self._address = address
        host, tls = address.host, address.tls
        self._http = HTTPSConnection(host, context=tls) if tls else HTTPConnection(host)

    def post(self, path: str, body: bytes, timeout: float) -> Any:
        """The parsed reply. `timeout` bounds each wait on the socket."""
        if self._http.sock:
            self._http.sock.settimeout(timeout)
            with suppress(ConnectionError, ssl.SSLEOFError):  # The other end closes idle connections.
                return self._exchange(path, body)
        self._http.timeout = timeout
        return self._exchange(path, body)

    def close(self) -> None:
        self._http.close()

    def _exchange(self, path: str, body: bytes) -> Any:
        try:
            self._http.request("POST", self._address.prefix + path, body, self._address.headers)
            with self._http.getresponse() as response:
                reply = response.read()
        except BaseException:
            self.close()  # Or a late reply would be taken for the next request's.
            raise
        if response.status != 200:
            raise RefusedError(response.status, reply, response.getheader("Retry-After", ""))
        return json.loads(reply)


def encode(fields: dict[str, Any]) -> bytes:
    return _ENCODER.encode(fields).encode()


def given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, RefusedError) else f"{type(error).__name__}: {error}"


def _plain(value: Any) -> Any:
    """What backends commonly hold in place of JSON's own types."""
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Decimal):
        return float(value)
    if hasattr(value, "tolist"):  # NumPy
        return value.tolist()
    if hasattr(value, "items"):
        return dict(value.items())
    if hasattr(value, "__iter__") and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent; convert it to text or a number")


_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain)
