"""A running service as the lab's commands reach it: its address, its keys, and what its refusals mean."""

import os
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPResponse, HTTPSConnection
from typing import Any, NamedTuple, Self
from urllib.parse import quote, urlsplit

import orjson

from armwise_lab.errors import LabError

ADMIN_KEY, API_KEY = "ARMWISE_ADMIN_KEY", "ARMWISE_API_KEY"
_SILENCE_SECONDS = 60


def key_from(variable: str) -> str:
    """The first of the comma-separated keys in this environment variable, or nothing."""
    key = next(filter(None, map(str.strip, os.environ.get(variable, "").split(","))), "")
    if not (key.isascii() and key.isprintable()):
        raise LabError(f"{variable} must be printable ASCII.")
    return key


class Reply(NamedTuple):
    status: int
    document: dict[str, Any]
    """Empty unless the body was a JSON object."""

    @classmethod
    def parse(cls, status: int, body: bytes) -> Self:
        try:
            document = orjson.loads(body)
        except orjson.JSONDecodeError:
            document = None
        return cls(status, document if type(document) is dict else {})

    @property
    def summary(self) -> str:
        return f"HTTP {self.status} {self.document.get('code', '')}".strip()


@dataclass(frozen=True)
class Address:
    url: str
    host: str
    port: int
    authority: str
    prefix: str
    tls: ssl.SSLContext | None

    @classmethod
    def parse(cls, url: str) -> Self:
        advice = "Write the URL like http://127.0.0.1:8000. Keys come from the environment."
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            port, authority = parts.port, parts.netloc.encode("idna").decode()
        except ValueError:
            raise LabError(advice) from None
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in authority or port == 0:
            raise LabError(advice)
        tls = ssl.create_default_context() if parts.scheme == "https" else None
        prefix = quote(parts.path.rstrip("/"), safe="/%")
        return cls(parts.geturl(), parts.hostname, port or (443 if tls else 80), authority, prefix, tls)

    @contextmanager
    def call(self, method: str, path: str, key: str, body: Any = None) -> Iterator[HTTPResponse]:
        """One blocking request. It takes no proxy and follows no redirect, so the key goes only here."""
        connection = (
            HTTPSConnection(self.host, self.port, timeout=_SILENCE_SECONDS, context=self.tls)
            if self.tls
            else HTTPConnection(self.host, self.port, timeout=_SILENCE_SECONDS)
        )
        headers = {"authorization": f"Bearer {key}"} if key else {}
        with closing(connection):
            connection.request(method, self.prefix + path, body and orjson.dumps(body), headers)
            with connection.getresponse() as response:
                yield response

    def unanswered(self, cause: object) -> LabError:
        return LabError(f"No answer from {self.url}: {cause}.")

    def refused(self, reply: Reply, key_variable: str = ADMIN_KEY) -> LabError:
        detail = str(reply.document.get("detail", "that is not how armwise answers; check the URL"))
        advice = f" Set {key_variable} to one of the service's keys." if reply.status in (401, 403) else ""
        return LabError(f"{self.url} answered {reply.status}: {detail.rstrip('.')}.{advice}")
