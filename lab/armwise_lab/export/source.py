"""The service's stream of records, taken up again wherever it breaks."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib.parse import quote, urlencode

import orjson

from armwise_lab.errors import LabError
from armwise_lab.remote import Address, Reply

_PAUSES = (0.2, 1.0, 3.0)
_CHUNK = 1 << 18


@dataclass(frozen=True)
class Source:
    address: Address
    experiment: str
    key: str = field(repr=False)
    users: bool = False
    settled: bool = False

    def records(self, cursor: str | None) -> Iterator[tuple[bytes, dict[str, Any]]]:
        """Each line after the cursor, as sent and as parsed."""
        failures = 0
        while True:
            try:
                with self.address.call("GET", self._path(cursor), self.key) as response:
                    self._check(response)
                    for line in _lines(response):
                        record = orjson.loads(line)
                        cursor, failures = record["cursor"], 0
                        yield line, record
                return
            except (orjson.JSONDecodeError, KeyError, TypeError):
                raise self.address.refused(Reply(200, {})) from None
            except (OSError, HTTPException) as error:
                if failures == len(_PAUSES):
                    raise self.address.unanswered(getattr(error, "strerror", None) or error) from None
                time.sleep(_PAUSES[failures])
                failures += 1

    def _path(self, cursor: str | None) -> str:
        query = {"cursor": cursor, "settled": "true" if self.settled else None}
        given = urlencode({name: value for name, value in query.items() if value})
        return f"/experiments/{quote(self.experiment, safe='')}/{'users' if self.users else 'log'}?{given}"

    def _check(self, response: HTTPResponse) -> None:
        if response.status == 200:
            return
        reply = Reply.parse(response.status, response.read())
        if reply.status >= 500:
            raise HTTPException(reply.summary)
        if reply.status == 410:
            raise LabError(
                "The export has fallen behind what the service keeps, so decisions are missing. "
                "Start a new file, and export more often or raise ARMWISE_LOG_MEGABYTES."
            )
        raise self.address.refused(reply)


def _lines(response: HTTPResponse) -> Iterator[bytes]:
    """Unlike iterating over the response, this raises if the stream is cut off."""
    rest = b""
    while chunk := response.read1(_CHUNK):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines
    if rest:
        raise HTTPException("the stream ended within a line")
