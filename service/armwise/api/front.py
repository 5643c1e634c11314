"""The ASGI door that every request comes through: keys, the body's limit, metrics, and the hot routes.

FastAPI's middleware and dependency machinery cost several times what a decision does, so the hot routes are
answered here, and all others are passed on to it.
"""

import logging
from time import perf_counter

import orjson
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from armwise.api.access import Access, level_needed
from armwise.api.hot import find_hot_route
from armwise.api.problems import MEDIA_TYPE, UNFORESEEN
from armwise.config import MEGABYTE
from armwise.engine.engine import Engine
from armwise.errors import MalformedJson, Problem, TooLarge

log = logging.getLogger(__name__)

MAX_BODY = 4 * MEGABYTE

_JSON = (b"content-type", b"application/json")
_PROBLEM = (b"content-type", MEDIA_TYPE.encode())
_NO_STORE = (b"cache-control", b"no-store")


class Front:
    def __init__(self, engine: Engine, rest: ASGIApp) -> None:
        self.engine, self._rest = engine, rest
        self._access = Access(engine.worker.config)
        self._latencies = engine.worker.metrics.latencies

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._rest(scope, receive, send)
        started, path, given = perf_counter(), scope["path"], dict(scope["headers"])
        route, handler = (scope["method"] == "POST" and find_hot_route(path)) or ("other", None)
        headers = []
        try:
            self._access.check(level_needed(path), given)
            body = await _body(receive, int(given.get(b"content-length", 0)))
            if handler is None:
                return await self._pass_on(scope, receive, send, body, started)
            status, document = await handler(self.engine, body)
        except Problem as problem:
            status, document = problem.status, problem.document()
            headers += [(name.encode(), value.encode()) for name, value in problem.headers.items()]
        except Exception:
            if handler is None:  # FastAPI has answered already.
                raise
            log.exception("%s failed.", route)
            status, document = UNFORESEEN.status, UNFORESEEN.document()
        content = orjson.dumps(document)
        headers += [_PROBLEM if "code" in document else _JSON, (b"content-length", b"%d" % len(content))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": content})
        self._latencies[route, status].append(perf_counter() - started)

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send, body: bytes, started: float) -> None:
        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def observe(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                self._latencies[route, message["status"]].append(perf_counter() - started)
                if level_needed(scope["path"]):
                    message["headers"] = [*message["headers"], _NO_STORE]
            await send(message)

        await self._rest(scope, replay, observe)


async def _body(receive: Receive, announced: int) -> bytes:
    parts: list[bytes] = []
    size, more = 0, True
    while announced <= MAX_BODY and size <= MAX_BODY:
        if not more:
            return b"".join(parts)
        message = await receive()
        if message["type"] != "http.request":
            raise MalformedJson("body: the connection closed before it was complete")
        parts.append(message.get("body", b""))
        size, more = size + len(parts[-1]), message.get("more_body", False)
    raise TooLarge(f"body: it may hold at most {MAX_BODY // MEGABYTE} MiB; send smaller batches")
