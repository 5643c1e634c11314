"""Rewards on their way. Each stays here until the service has answered for it.

The service counts a reward once however often it arrives, so sending until answered is exactly once.
The sender is not a daemon and lives only while there is something to send. Python therefore waits for it
at exit, also in a `multiprocessing` child, which runs no `atexit` handlers.
"""

import json
import random
import threading
import time
from collections import OrderedDict, defaultdict
from contextlib import closing, suppress
from itertools import islice
from typing import Any, NamedTuple

from armwise_client.connection import Address, Connection, RefusedError, describe, encode
from armwise_client.reports import Reports

_SENDER = "armwise-rewards"
_BATCH = 500
_LARGEST_REWARD = 8_000
"""Bytes. A full batch of these is within the service's limit on a body."""
_GATHER_SECONDS = 0.02
_SEND_SECONDS = 5.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0
_FINE = ("accepted", "duplicate", "ignored")
_BAD_BODY = (400, 413, 422)
_UNAVAILABLE = 503


class _Queued(NamedTuple):
    number: int
    experiment: str
    body: bytes


class Outbox:
    def __init__(self, address: Address, reports: Reports, capacity: int, exit_timeout: float) -> None:
        self._address, self._reports = address, reports
        self._capacity, self._exit_timeout = capacity, exit_timeout
        self._waiting: OrderedDict[int, _Queued] = OrderedDict()
        self._changed = threading.Condition()
        self._hurry = threading.Event()
        self._sending = False
        self._next_number = 0
        self._trouble = "no answer yet"
        self._give_up: float | None = None

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, reward: dict[str, Any]) -> None:
        try:
            body = encode(reward)
            if len(body) > _LARGEST_REWARD:
                raise ValueError(f"a reward may take up {_LARGEST_REWARD} bytes")
        except (TypeError, ValueError) as error:
            return self._reports.lost([reward], "invalid", str(error))
        with self._changed:
            if room := len(self._waiting) < self._capacity:
                self._waiting[self._next_number] = _Queued(self._next_number, _experiment(reward), body)
                self._next_number += 1
        if not room:
            self._reports.lost([reward], "dropped", f"{self._capacity} are waiting already; {self._trouble}")
        self._start()

    def flush(self, timeout: float) -> bool:
        """Whether every reward put in before this call was dealt with in time."""
        self._start()
        with self._changed:
            goal = self._next_number
            self._hurry.set()
            return self._changed.wait_for(lambda: next(iter(self._waiting), goal) >= goal, timeout)

    def abandon(self) -> None:
        with self._changed:
            left, self._waiting = self._waiting, OrderedDict()
            self._hurry.set()
            self._changed.notify_all()
        if left:
            detail = f"gave up at closing, though an earlier try may have counted; {self._trouble}"
            self._reports.lost([json.loads(each.body) for each in left.values()], "dropped", detail)

    def _start(self) -> None:
        with self._changed:
            if self._sending or not self._waiting:
                return
            self._sending = True
        if not _exiting():
            with suppress(RuntimeError):
                return threading.Thread(target=self._drain, name=_SENDER, daemon=False).start()
        # No thread can be had, or nothing would wait for one, so the caller does the sending.
        self._hurry.set()
        self._drain()

    def _drain(self) -> None:
        with closing(Connection(self._address)) as connection:
            while self._more():
                self._deliver(connection)

    def _more(self) -> bool:
        if len(self._waiting) < _BATCH:
            self._pause(_GATHER_SECONDS)
        with self._changed:
            self._sending = bool(self._waiting)
            return self._sending

    def _deliver(self, connection: Connection) -> None:
        """Send the oldest batch, and again after each failure until one is answered or all are abandoned."""
        pause = _FIRST_PAUSE
        while error := self._attempt(connection, self._oldest(_BATCH)):
            self._trouble, asked = describe(error), 0
            if isinstance(error, RefusedError):
                asked = error.retry_after
                if error.status == _UNAVAILABLE:
                    self._attempt_each_experiment(connection)
            self._reports.warn("retried", f"rewards are held and will be sent again: {self._trouble}")
            if _exiting() or threading.current_thread().name != _SENDER:
                self._give_up = self._give_up or time.monotonic() + self._exit_timeout
                if time.monotonic() >= self._give_up:
                    return self.abandon()
            self._pause(min(max(pause, asked), _LONGEST_PAUSE) * random.uniform(0.5, 1))
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _attempt_each_experiment(self, connection: Connection) -> None:
        """One experiment's Redis may be away while the others' windows are closing."""
        by_experiment = defaultdict(list)
        for each in self._oldest(self._capacity):
            by_experiment[each.experiment].append(each)
        if len(by_experiment) == 1:
            return
        for rewards in by_experiment.values():
            for start in range(0, len(rewards), _BATCH):
                if error := self._attempt(connection, rewards[start : start + _BATCH]):
                    if not isinstance(error, RefusedError):
                        return  # The service itself has gone.
                    break

    def _oldest(self, most: int) -> list[_Queued]:
        with self._changed:
            return list(islice(self._waiting.values(), most))

    def _attempt(self, connection: Connection, batch: list[_Queued]) -> Exception | None:
        """Returns what kept the batch from being answered, if anything."""
        if self._holds(batch):
            try:
                self._finish(batch, _send(connection, [each.body for each in batch]))
            except Exception as error:
                return error
        return None

    def _holds(self, batch: list[_Queued]) -> bool:
        """False once it has been reported as dropped."""
        return bool(batch) and batch[0].number in self._waiting

    def _finish(self, batch: list[_Queued], answers: list[tuple[str, str]]) -> None:
        if not self._holds(batch):
            return
        self._give_up = None
        for each, (outcome, detail) in zip(batch, answers, strict=True):
            if outcome in _FINE:
                self._reports.count(outcome)
            else:
                self._reports.lost([json.loads(each.body)], outcome, detail)
        with self._changed:
            for each in batch:
                self._waiting.pop(each.number, None)
            self._changed.notify_all()

    def _pause(self, seconds: float) -> None:
        self._hurry.wait(seconds)
        self._hurry.clear()


def _experiment(reward: dict[str, Any]) -> str:
    """A decision's id starts with its experiment. Only the grouping of retries rests on that."""
    return str(reward.get("experiment") or str(reward.get("decision_id")).rpartition("-")[0])


def _send(connection: Connection, batch: list[bytes]) -> list[tuple[str, str]]:
    """Each reward's outcome and detail. Raises if sending again may do better."""
    try:
        reply = connection.post("/reward/batch", b'{"rewards":[%b]}' % b",".join(batch), _SEND_SECONDS)
    except RefusedError as error:
        if error.status not in _BAD_BODY:
            raise
        if half := len(batch) // 2:  # One bad reward, or a proxy's lower limit, must not cost the rest.
            return _send(connection, batch[:half]) + _send(connection, batch[half:])
        return [("invalid", str(error))]
    results = zip(batch, reply["results"], strict=True)
    return [(result["outcome"], result.get("detail") or result["outcome"]) for _, result in results]


def _exiting() -> bool:
    """Whether only senders keep the process alive."""
    if threading.main_thread().is_alive():
        return False
    return not any(
        not each.daemon and each.name != _SENDER and each.is_alive() for each in threading.enumerate()
    )
