"""The ASGI door that every request comes through: keys, the body's limit, metrics, and the hot routes.

FastAPI's middleware and dependency machinery cost several times what a decision does, so the hot routes are
answered here, and all others are passed on to it.
"""

import logging
from time import perf_counter

import orjson
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from armwise.api.access import Access, Level, level_needed
from armwise.api.decisions import HOT_ROUTES
from armwise.api.problems import MEDIA_TYPE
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
        started, path = perf_counter(), scope["path"]
        route = HOT_ROUTES.get(path) if scope["method"] == "POST" else None
        try:
            self._access.check(Level.API if route else level_needed(path), scope["headers"])
            message = await receive()
            body = message.get("body", b"")
            if message.get("more_body") or len(body) > MAX_BODY:
                body = await _rest_of_body(body, message, scope, receive)
            if route is None:
                return await self._pass_on(scope, receive, send, body, started)
            status, document = await route.handler(self.engine, body)
            headers = [_JSON if status == 200 else _PROBLEM]
        except Exception as error:
            if route is None and not isinstance(error, Problem):
                raise
            if not isinstance(error, Problem):
                log.exception("%s failed.", path)
            problem = error if isinstance(error, Problem) else Problem("the service's log has the cause")
            status, document = problem.status, problem.document()
            headers = [
                _PROBLEM,
                *[(name.encode(), value.encode()) for name, value in problem.headers.items()],
            ]
        content = orjson.dumps(document)
        headers.append((b"content-length", b"%d" % len(content)))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": content})
        self._latencies[path if route else "other", status].append(perf_counter() - started)

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send, body: bytes, started: float) -> None:
        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def observe(message: Message) -> None:
            if message["type"] == "http.response.start":
                template = getattr(scope.get("route"), "path", "other")
                self._latencies[template, message["status"]].append(perf_counter() - started)
                if level_needed(scope["path"]):
                    message["headers"] = [*message["headers"], _NO_STORE]
            await send(message)

        await self._rest(scope, replay, observe)


async def _rest_of_body(start: bytes, message: Message, scope: Scope, receive: Receive) -> bytes:
    body = bytearray(start)
    announced = int(dict(scope["headers"]).get(b"content-length", 0))
    while max(len(body), announced) <= MAX_BODY:
        if message["type"] != "http.request":
            raise MalformedJson("body: the connection closed before it was complete")
        if not message.get("more_body"):
            return bytes(body)
        message = await receive()
        body += message.get("body", b"")
    raise TooLarge(f"body: it may hold at most {MAX_BODY // MEGABYTE} MiB; send smaller batches")
