"""Simulated readers for `armwise demo`: they visit a front page and a checkout, and click late."""

import heapq
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPException
from itertools import count
from typing import Any

import numpy as np

from armwise_lab.remote import Address, Reply

Call = Callable[[str, str, Any], Any]
"""Takes a method, a path and a body, and returns the service's reply."""

_TICK_SECONDS = 0.1
_LONGEST_TICK = 0.5
"""After a stall, such as a laptop's sleep, the readers that were missed do not all come at once."""


@dataclass(frozen=True)
class Page:
    """An experiment, with the truth about its readers that the service has to find out."""

    name: str
    rates: dict[str, float]
    settings: dict[str, Any]
    readers_a_second: int
    median_delay: float
    metric_shares: dict[str, float] = field(default_factory=dict)
    """For each further outcome, the share of the rewards that it follows."""

    def rate(self, arm: str) -> float:
        """An arm that someone adds in the dashboard is a middling one."""
        return self.rates.get(arm, sum(self.rates.values()) / len(self.rates))


PAGES = (
    Page(
        "front-page",
        rates={
            "Council passes the budget": 0.030,
            "Ten soups for a cold week": 0.055,
            "Otters return to the river": 0.100,
            "Rail fares to rise in May": 0.040,
            "Late goal settles the derby": 0.065,
            "What the new tax means for you": 0.050,
        },
        settings={"reward": {"window_seconds": 10}, "holdout": 0.1},
        readers_a_second=600,
        median_delay=1.5,
    ),
    Page(
        "checkout-button",
        rates={"Continue": 0.10, "Pay securely": 0.15},
        settings={
            "reward": {"window_seconds": 5},
            "sticky": True,
            "goal": "learn",
            "metrics": {"refund": {"kind": "binary"}},
        },
        readers_a_second=400,
        median_delay=0.8,
        metric_shares={"refund": 0.1},
    ),
)


class Readers:
    def __init__(self, call: Call, rng: np.random.Generator) -> None:
        self._call, self._rng = call, rng
        self._numbers = count()
        self._on_their_way: list[tuple[float, int, dict[str, str]]] = []
        """A heap of rewards, by when they are due."""

    def create_experiments(self) -> None:
        for page in PAGES:
            self._call("PUT", f"/experiments/{page.name}", {"arms": list(page.rates), **page.settings})

    def tick(self, now: float, seconds: float) -> None:
        """Send the rewards that are due, and the readers of this many seconds."""
        due = []
        while self._on_their_way and self._on_their_way[0][0] <= now:
            due.append(heapq.heappop(self._on_their_way)[-1])
        if due:
            self._call("POST", "/reward/batch", {"rewards": due})
        for page in PAGES:
            for delay, reward in self._visit(page, round(page.readers_a_second * seconds)):
                heapq.heappush(self._on_their_way, (now + delay, next(self._numbers), reward))

    def _visit(self, page: Page, readers: int) -> Iterator[tuple[float, dict[str, str]]]:
        requests = [{"experiment": page.name, "user_id": next(self._numbers)} for _ in range(readers)]
        for decision in self._call("POST", "/choose/batch", {"requests": requests})["results"]:
            # An experiment that someone has deleted answers with errors, which have no arm.
            if "arm" in decision and self._rng.random() < page.rate(decision["arm"]):
                reward = {"decision_id": decision["decision_id"]}
                delay = page.median_delay * self._rng.lognormal(sigma=0.7)
                yield delay, reward
                for metric, share in page.metric_shares.items():
                    if self._rng.random() < share:
                        yield delay, reward | {"metric": metric}


def visit(url: str, key: str, on_ready: Callable[[], object], stop: threading.Event) -> None:
    """Create the experiments at this address, and send readers until told to stop."""
    readers = Readers(partial(_call, Address.parse(url), key), np.random.default_rng())
    ready, last = False, time.monotonic()
    while not stop.wait(_TICK_SECONDS):
        try:
            if not ready:
                readers.create_experiments()
                on_ready()
                ready = True
            now = time.monotonic()
            seconds, last = min(now - last, _LONGEST_TICK), now
            readers.tick(now, seconds)
        except (OSError, HTTPException):
            continue  # The service is stopping, or its store is away, which it logs itself.


def _call(address: Address, key: str, method: str, path: str, body: Any) -> Any:
    with address.call(method, path, key, body) as response:
        reply = Reply.parse(response.status, response.read())
    if reply.status >= 300:
        raise HTTPException(reply.summary)
    return reply.document
