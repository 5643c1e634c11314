"""Threads that make requests for others.

A caller that only waits for a future can keep its time-out whatever hangs: a name lookup, a connection, or
a reply that trickles in. It can wait from sync or async code, so both share all the rest.
`ThreadPoolExecutor` will not do: it refuses work once the main thread has ended, and delays the exit.
"""

import threading
import time
from concurrent.futures import Future
from contextlib import closing
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from armwise_client.connection import Address, Connection

_IDLE_SECONDS = 60


class _Job(NamedTuple):
    path: str
    body: bytes
    deadline: float
    reply: Future[Any]


class Callers:
    def __init__(self, address: Address, most: int) -> None:
        self._address, self._most = address, most
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._lock = threading.RLock()
        self._threads = 0
        self._unfinished = 0

    def post(self, path: str, body: bytes, timeout: float) -> Future[Any]:
        job = _Job(path, body, time.monotonic() + timeout, Future())
        with self._lock:
            if self._unfinished >= 100 * self._most:
                raise OverflowError("too many calls are waiting for a connection")
            if self._threads <= self._unfinished and self._threads < self._most:
                threading.Thread(target=self._serve, name="armwise-choose", daemon=True).start()
                self._threads += 1
            self._unfinished += 1
            self._jobs.put(job)
        return job.reply

    def close(self) -> None:
        """End each thread, and its connection, once the calls made so far are done."""
        with self._lock:
            for _ in range(self._threads):
                self._jobs.put(None)
            self._threads = 0

    def _serve(self) -> None:
        with closing(Connection(self._address)) as connection:
            while job := self._next():
                self._run(job, connection)

    def _next(self) -> _Job | None:
        while True:
            try:
                return self._jobs.get(timeout=_IDLE_SECONDS)
            except Empty:
                with self._lock:
                    if self._jobs.empty():
                        self._threads -= 1
                        return None

    def _run(self, job: _Job, connection: Connection) -> None:
        # A request whose caller has given up is not sent: it would record a decision that nobody saw.
        wanted = job.reply.set_running_or_notify_cancel()
        reply, failure = None, None
        try:
            if wanted:
                reply = connection.post(job.path, job.body, max(job.deadline - time.monotonic(), 0.001))
        except Exception as error:
            failure = error
        with self._lock:  # Before the caller wakes, so that its next call finds this thread free.
            self._unfinished -= 1
        if failure:
            job.reply.set_exception(failure)
        elif wanted:
            job.reply.set_result(reply)
