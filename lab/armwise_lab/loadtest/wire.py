"""HTTP on kept-alive connections.

A general client costs more CPU per request than the service does, and a load test would then measure the
client. This is only a socket and the parser that the service itself uses.
"""

import asyncio
import os
from typing import Any, cast

import httptools
import orjson

from armwise_lab.remote import Address, Reply


class NoReply(Exception):
    """The service may or may not have got the request."""


class NotSent(NoReply):
    """The service cannot have got the request."""


def encode(to: Address, method: str, path: str, key: str, body: Any = None) -> bytes:
    """A whole request, which may be sent any number of times."""
    content = b"" if body is None else orjson.dumps(body)
    authorization = f"authorization: Bearer {key}\r\n" if key else ""
    head = (
        f"{method} {to.prefix}{path} HTTP/1.1\r\nhost: {to.authority}\r\n{authorization}"
        f"content-type: application/json\r\ncontent-length: {len(content)}\r\n\r\n"
    )
    return head.encode() + content


class Line:
    """One request at a time to one address. It connects again whenever it has to."""

    def __init__(self, address: Address, timeout: float) -> None:
        self.address, self._timeout = address, timeout
        self._connection: _Connection | None = None
        self._loop = asyncio.get_running_loop()

    async def send(self, request: bytes) -> Reply:
        """Raises `NoReply`."""
        connection = self._connection
        if connection is None or connection.transport.is_closing():
            connection = self._connection = await self._connect()
        connection.reply = self._loop.create_future()
        connection.transport.write(request)
        timer = self._loop.call_later(self._timeout, connection.fail, "timed out")
        try:
            return await connection.reply
        finally:
            timer.cancel()

    def close(self) -> None:
        if self._connection:
            self._connection.transport.abort()

    async def _connect(self) -> "_Connection":
        to = self.address
        try:
            async with asyncio.timeout(self._timeout):
                return (await self._loop.create_connection(_Connection, to.host, to.port, ssl=to.tls))[1]
        except OSError as error:
            cause = os.strerror(error.errno) if isinstance(error, ConnectionError) and error.errno else error
            raise NotSent(f"cannot connect: {str(cause) or 'timed out'}") from None


class _Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self.reply: asyncio.Future[Reply] | None = None
        self._body: list[bytes] = []
        self.on_body = self._body.append
        self._parser = httptools.HttpResponseParser(self)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self.fail("the reply is not HTTP")

    def on_message_complete(self) -> None:
        if self.reply and not self.reply.done():
            self.reply.set_result(Reply.parse(self._parser.get_status_code(), b"".join(self._body)))
        self._body.clear()
        if not self._parser.should_keep_alive():
            self.transport.close()

    def connection_lost(self, error: Exception | None) -> None:
        self.fail("connection lost")

    def fail(self, cause: str) -> None:
        self.transport.abort()  # Or a late reply would be taken for the next request's.
        if self.reply and not self.reply.done():
            self.reply.set_exception(NoReply(cause))
