"""What --redis-url says. No message here quotes the URL, since any part of a mistyped one may be a password.

redis://[[user]:password@]host[:port][/db]
unix://[[user]:password@]/path[?db=N]
redis+cluster://[[user]:password@]host[:port],...
redis+sentinel://[[user]:password@]host[:port],.../name[/db][?sentinel_username=U&sentinel_password=P]

`rediss` in place of `redis` is TLS, and `valkey` is as good as `redis`.
"""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from redis.asyncio.connection import AbstractConnection, Connection, SSLConnection, UnixDomainSocketConnection
from redis.exceptions import RedisError

from armwise.errors import CannotStart

_SCHEME = re.compile(r"unix|(?:redis|valkey)(?P<tls>s)?(?:\+(?P<kind>cluster|sentinel))?")
_TLS_OPTIONS = (
    "ssl_ca_certs",
    "ssl_ca_path",
    "ssl_certfile",
    "ssl_keyfile",
    "ssl_password",
    "ssl_cert_reqs",
    "ssl_check_hostname",
)
_SENTINEL_OPTIONS = ("sentinel_username", "sentinel_password")
_ESCAPE = "In a password, write / ? # & @ [ ] as %2F %3F %23 %26 %40 %5B %5D."


class Endpoint(NamedTuple):
    host: str
    """Or the path of a Unix socket."""
    port: int = 0

    def __str__(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host


@dataclass(frozen=True)
class RedisUrl:
    kind: str
    """server, cluster or sentinel."""
    endpoints: list[Endpoint]
    name: str
    """By which the Sentinels know the primary."""
    tls: dict[str, Any] | None = field(repr=False)
    login: dict[str, Any] = field(repr=False)
    sentinel_login: dict[str, Any] = field(repr=False)

    def connect(self, to: Endpoint, *, sentinel: bool = False) -> AbstractConnection:
        """A connection that is yet to be opened. Time limits and second tries are left to its lane."""
        options = {"protocol": 2, "socket_timeout": None, "driver_info": None}
        given: dict[str, Any] = options | (self.sentinel_login if sentinel else self.login)
        if not to.port:
            return UnixDomainSocketConnection(path=to.host, **given)
        if self.tls is None:
            return Connection(host=to.host, port=to.port, **given)
        return SSLConnection(host=to.host, port=to.port, **self.tls, **given)


def parse_url(text: str) -> RedisUrl:
    try:
        url = _parse(text.strip())
    except ValueError:
        raise _refusal(f"a host, port or database number cannot be read. {_ESCAPE}") from None
    try:
        if isinstance(connection := url.connect(url.endpoints[0]), SSLConnection):
            connection.ssl_context.get()
    except (OSError, RedisError) as error:
        raise _refusal(f"its ssl_ options cannot be used: {error}") from None
    return url


def _parse(text: str) -> RedisUrl:
    parts = urlsplit(text)
    if (scheme := _SCHEME.fullmatch(parts.scheme)) is None:
        raise _refusal(
            "start it with redis://, redis+cluster://, redis+sentinel:// (rediss for TLS) or unix://."
        )
    if parts.scheme != "unix" and "@" in parts.path + parts.query + parts.fragment:
        raise _refusal(f"it has an @ after its host. {_ESCAPE}")
    kind, options = scheme["kind"] or "server", dict(parse_qsl(parts.query.replace("+", "%2B")))
    known = ["username", "password", "db"]
    known += [*(_TLS_OPTIONS if scheme["tls"] else ()), *(_SENTINEL_OPTIONS if kind == "sentinel" else ())]
    if options.keys() - known:
        raise _refusal(f"with this scheme, the options are {', '.join(known)}. {_ESCAPE}")

    if parts.scheme == "unix":
        endpoints, name, db = [Endpoint(unquote(parts.path))], "", ""
    else:
        hosts = parts.netloc.rpartition("@")[2].split(",")
        endpoints = [_endpoint(host, 26379 if kind == "sentinel" else 6379) for host in hosts]
        name, db = "", parts.path.strip("/")
    if kind == "sentinel":
        name, _, db = db.partition("/")
        if not name:
            raise _refusal("name the primary after the Sentinels, as in redis+sentinel://a,b,c/mymaster.")
    if kind == "server" and len(endpoints) > 1:
        raise _refusal("several hosts need redis+cluster:// or redis+sentinel://.")
    return RedisUrl(
        kind=kind,
        endpoints=endpoints,
        name=unquote(name),
        tls=_tls(options) if scheme["tls"] else None,
        login={
            "username": unquote(parts.username or "") or options.get("username"),
            "password": unquote(parts.password or "") or options.get("password"),
            "db": int(db or options.get("db", "0")),
        },
        sentinel_login={name.removeprefix("sentinel_"): options.get(name) for name in _SENTINEL_OPTIONS},
    )


def _endpoint(text: str, usual_port: int) -> Endpoint:
    parts = urlsplit(f"//{text}")
    if not parts.hostname:
        raise ValueError("no host")
    return Endpoint(parts.hostname, parts.port or usual_port)


def _tls(options: dict[str, str]) -> dict[str, Any]:
    given = {name: options[name] for name in _TLS_OPTIONS if name in options}
    checked = given.get("ssl_check_hostname", "true").lower() not in ("false", "no", "0")
    return {**given, "ssl_check_hostname": checked}


def _refusal(reason: str) -> CannotStart:
    return CannotStart(f"--redis-url: {reason}")
