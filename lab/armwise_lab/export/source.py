"""The service's stream of records, taken up again wherever it breaks."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

import orjson

_PAUSES = (0.2, 1.0, 3.0)
_SILENCE_SECONDS = 60
_CHUNK = 1 << 18
_ADVICE = {
    401: "Set ARMWISE_ADMIN_KEY to the service's admin key.",
    403: "Set ARMWISE_ADMIN_KEY to the service's admin key.",
    410: "The export has fallen behind what the service keeps, so decisions are missing. Start a new file.",
}


class ExportError(Exception):
    """The message is for the user."""


@dataclass(frozen=True)
class Source:
    url: str
    experiment: str
    key: str | None = None
    users: bool = False
    settled: bool = False

    def records(self, cursor: str | None) -> Iterator[tuple[bytes, dict[str, Any]]]:
        """Each line after the cursor, as sent and as parsed."""
        failures = 0
        while True:
            try:
                with self._open(cursor) as response:
                    for line in _lines(response):
                        record = orjson.loads(line)
                        cursor, failures = record["cursor"], 0
                        yield line, record
                return
            except (orjson.JSONDecodeError, KeyError):
                raise ExportError(f"{self.url} does not answer as armwise does; check --url.") from None
            except (OSError, HTTPException) as error:
                if failures == len(_PAUSES):
                    cause = getattr(error, "reason", error)
                    raise ExportError(f"Could not read from {self.url}: {cause}. Is it running?") from None
                time.sleep(_PAUSES[failures])
                failures += 1

    def _open(self, cursor: str | None) -> HTTPResponse:
        query = {"cursor": cursor, "settled": "true" if self.settled else None}
        path = f"experiments/{quote(self.experiment, safe='')}/{'users' if self.users else 'log'}"
        request = Request(f"{self.url.rstrip('/')}/{path}?{urlencode({k: v for k, v in query.items() if v})}")
        if self.key:  # Unredirected, so that the key never follows a redirect to another host.
            request.add_unredirected_header("Authorization", f"Bearer {self.key}")
        try:
            return urlopen(request, timeout=_SILENCE_SECONDS)
        except HTTPError as error:
            with error:
                if error.code >= 500:
                    raise
                raise ExportError(f"{_detail(error)} {_ADVICE.get(error.code, '')}".strip()) from None


def _lines(response: HTTPResponse) -> Iterator[bytes]:
    """Unlike iterating over the response, this raises if the stream is cut off."""
    rest = b""
    while chunk := response.read1(_CHUNK):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines
    if rest:
        raise HTTPException("the stream ended within a line")


def _detail(error: HTTPError) -> str:
    try:
        detail = orjson.loads(error.read())["detail"]
    except (ValueError, KeyError, TypeError):
        detail = error.reason
    return f"The service answered {error.code}: {str(detail).rstrip('.')}."
