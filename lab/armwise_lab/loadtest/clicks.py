"""Sends clicks as a backend would: late, some of them twice, and again until each has an outcome."""

import asyncio
from random import Random
from time import perf_counter
from typing import NamedTuple

from armwise_lab.loadtest.books import Books, Click
from armwise_lab.loadtest.meter import Meter
from armwise_lab.loadtest.plan import DELAY_CUTOFF, Plan
from armwise_lab.loadtest.wire import Line, NoReply, NotSent, encode
from armwise_lab.remote import Reply

_PAUSE_SECONDS = 0.5
_GOOD_OUTCOMES = ("accepted", "duplicate", "ignored")


class _Delivery(NamedTuple):
    click: Click
    due: float
    give_up_at: float


class Clicks:
    def __init__(self, plan: Plan, key: str, books: Books, rng: Random) -> None:
        self._plan, self._key, self._books, self._rng = plan, key, books, rng
        self.meter = Meter()
        self.outstanding = 0
        self._due: asyncio.Queue[_Delivery] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()

    def add(self, click: Click) -> None:
        plan, rng = self._plan, self._rng
        for _ in range(1 + (rng.random() < plan.repeats)):
            delay = plan.delay * min(rng.expovariate(1), DELAY_CUTOFF)
            self._schedule(click, delay, perf_counter() + delay + plan.patience)

    async def send_on(self, line: Line) -> None:
        """Until it is cancelled."""
        while True:
            group = [await self._due.get()]
            while len(group) < self._plan.batch and not self._due.empty():
                group.append(self._due.get_nowait())
            now = perf_counter()
            if timely := [each for each in group if now <= each.give_up_at]:
                await self._deliver(timely, line)
            if len(timely) < len(group):
                self.meter.errors["given up"] += len(group) - len(timely)
            self.outstanding -= len(group)

    async def _deliver(self, group: list[_Delivery], line: Line) -> None:
        clicks, started = [each.click for each in group], min(perf_counter(), group[0].due)
        for click in clicks:
            self._books.sending(click)
        try:
            reply = await line.send(self._request(clicks, line))
        except NoReply as error:
            for click in clicks if isinstance(error, NotSent) else ():
                self._books.answered(click, None)
            return self._try_again(group, str(error))
        finally:
            self.meter.note(perf_counter() - started)
        outcomes = self._outcomes(reply)
        if len(outcomes) != len(clicks):
            return self._try_again(group, reply.summary)
        for click, outcome in zip(clicks, outcomes, strict=True):
            self._books.answered(click, outcome)
            (self.meter.answers if outcome in _GOOD_OUTCOMES else self.meter.errors)[outcome] += 1

    def _request(self, clicks: list[Click], line: Line) -> bytes:
        rewards = [{"decision_id": click.decision_id} for click in clicks]
        if self._plan.batch == 1:
            return encode(line.address, "POST", "/reward", self._key, rewards[0])
        return encode(line.address, "POST", "/reward/batch", self._key, {"rewards": rewards})

    def _outcomes(self, reply: Reply) -> list[str]:
        receipts = [reply.document] if self._plan.batch == 1 else reply.document.get("results", [])
        return [receipt["outcome"] for receipt in receipts if "outcome" in receipt]

    def _try_again(self, group: list[_Delivery], cause: str) -> None:
        self.meter.errors[cause] += len(group)
        for each in group:
            self._schedule(each.click, _PAUSE_SECONDS * self._rng.uniform(0.5, 1.5), each.give_up_at)

    def _schedule(self, click: Click, delay: float, give_up_at: float) -> None:
        self.outstanding += 1
        due = perf_counter() + delay
        self._loop.call_later(delay, self._due.put_nowait, _Delivery(click, due, give_up_at))
