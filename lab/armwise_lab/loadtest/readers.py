"""Simulated readers: they ask /choose on a schedule or flat out, and some of them click."""

import asyncio
from collections import Counter
from random import Random
from time import perf_counter
from typing import Any

from armwise_lab.loadtest.books import RECORDED_MODES, Books, Click
from armwise_lab.loadtest.clicks import Clicks
from armwise_lab.loadtest.meter import Histogram, Meter
from armwise_lab.loadtest.plan import Plan
from armwise_lab.loadtest.wire import Line, NoReply, NotSent, encode
from armwise_lab.remote import Reply

_TIMER_STEP = 0.001
"""Timers are no finer, so a request is let go up to this early, and its latency then counts from there."""
_PAUSE_AFTER_ERROR = 0.02


class Readers:
    def __init__(
        self, plan: Plan, experiment: str, key: str, books: Books, clicks: Clicks, rng: Random
    ) -> None:
        self._plan, self._experiment, self._key = plan, experiment, key
        self._books, self._clicks, self._random = books, clicks, rng.random
        self.meter = Meter()
        self.shown: Counter[str] = Counter()
        self.overslept = Histogram()
        """How late the driver woke for a request that had a connection free."""
        self.found_no_line = 0
        """Requests whose time had come before a connection was free."""
        self.seconds_in_flight = 0.0
        self.started = self._last_call = 0.0
        self._taken = 0
        self._planned = max(1, round(plan.rate * plan.seconds / plan.batch)) if plan.rate else 0

    async def run(self, lines: list[Line]) -> None:
        """Until the time is up. At a fixed rate, those who are behind by then get one more timeout."""
        plan = self._plan
        self.started = perf_counter()
        self._last_call = self.started + plan.seconds + (plan.timeout if plan.rate else 0)
        await asyncio.gather(*map(self._on_schedule if plan.rate else self._flat_out, lines))
        if self._taken < self._planned:
            self.meter.errors["too far behind to be sent"] += (self._planned - self._taken) * plan.batch

    async def _flat_out(self, line: Line) -> None:
        request = self._request(line)
        while (now := perf_counter()) < self._last_call:
            self.found_no_line += 1
            if not await self._ask(line, request, now):
                await asyncio.sleep(_PAUSE_AFTER_ERROR)

    async def _on_schedule(self, line: Line) -> None:
        assert self._plan.rate
        request, gap = self._request(line), self._plan.batch / self._plan.rate
        while self._taken < self._planned and (now := perf_counter()) < self._last_call:
            planned = self.started + self._taken * gap
            self._taken += 1
            if planned - now > _TIMER_STEP:
                await asyncio.sleep(planned - now - _TIMER_STEP)
                self.overslept.add(perf_counter() - planned)
            self.found_no_line += now > planned
            await self._ask(line, request, planned)

    def _request(self, line: Line) -> bytes:
        one, batch = {"experiment": self._experiment}, self._plan.batch
        if batch == 1:
            return encode(line.address, "POST", "/choose", self._key, one)
        return encode(line.address, "POST", "/choose/batch", self._key, {"requests": [one] * batch})

    async def _ask(self, line: Line, request: bytes, planned: float) -> bool:
        """Returns whether it was answered. It is in doubt from the start, as it may be cancelled."""
        books, batch, sent = self._books, self._plan.batch, perf_counter()
        books.decisions_in_doubt += batch
        try:
            reply = await line.send(request)
        except NoReply as error:
            self._note_time(planned, sent)
            self._note_error(str(error), batch, surely_unrecorded=isinstance(error, NotSent))
            return False
        self._note_time(planned, sent)
        if reply.status != 200 or (batch > 1 and "results" not in reply.document):
            self._note_error(reply.summary, batch, surely_unrecorded=_is_refusal(reply))
            return False
        for decision in (reply.document,) if batch == 1 else reply.document["results"]:
            self._show(decision)
        return True

    def _show(self, decision: dict[str, Any]) -> None:
        if "decision_id" not in decision:
            reply = Reply(decision.get("status", 200), decision)
            return self._note_error(reply.summary, 1, surely_unrecorded=_is_refusal(reply))
        arm, mode, books = decision["arm"], decision["mode"], self._books
        self.meter.answers[mode] += 1
        self.shown[arm] += 1
        if mode != "degraded":
            books.decisions_in_doubt -= 1
        if recorded := mode in RECORDED_MODES:
            books.decisions[arm] += 1
        if self._random() < self._plan.click_rates.get(arm, 0):
            self._clicks.add(Click(decision["decision_id"], arm, recorded))

    def _note_time(self, planned: float, sent: float) -> None:
        now = perf_counter()
        self.meter.note(now - min(planned, sent))
        self.seconds_in_flight += now - sent

    def _note_error(self, cause: str, count: int, *, surely_unrecorded: bool) -> None:
        self.meter.errors[cause] += count
        if surely_unrecorded:
            self._books.decisions_in_doubt -= count


def _is_refusal(reply: Reply) -> bool:
    """A proxy's 5xx is no refusal: it stands in for a reply that never came."""
    return 300 <= reply.status < 500 or str(reply.document.get("type")).startswith("urn:armwise:")
