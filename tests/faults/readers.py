"""Load from a backend that retries its rewards, and keeps books of its own to hold against the service's."""

import asyncio
import random
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from itertools import count

import aiohttp

from tests.servers import eventually

_ARMS = ["a", "b", "c"]
EXPERIMENTS = {
    "clicks": {"arms": _ARMS, "reward": {"window_seconds": 280}},
    "amounts": {"arms": _ARMS, "reward": {"kind": "numeric", "window_seconds": 280}},
    "members": {"arms": _ARMS, "sticky": True},
    "fleeting": {"arms": _ARMS, "reward": {"window_seconds": 2}},
}
"""In a Cluster of three, each primary has at least one. The windows of `fleeting` close amid the faults."""
_MOST_UNSENT = 2_000


@dataclass
class Books:
    """What the backend was told about one experiment."""

    modes: Counter = field(default_factory=Counter)
    unanswered: int = 0
    """Requests to a service that was being stopped."""
    confirmed: dict = field(default_factory=dict)
    """The arm and the value of each reward, by its decision."""
    refusals: Counter = field(default_factory=Counter)


class Readers:
    def __init__(self, services, *, connections, pause):
        self.services, self.stopping, self.mortal = list(services), set(), set()
        """Those that are stopping get no more requests. They, and the mortal, may leave some unanswered."""
        self.books = {name: Books() for name in EXPERIMENTS}
        self.failures, self.slowest = [], 0.0
        self._connections, self._pause = connections, pause
        self._rng, self._users, self._unsent = random.Random(0), count(), deque()
        self._choosing = self._rewarding = True
        self._in_hand = 0
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), daemon=True)

    def __enter__(self):
        for service in self.services:
            self.introduce(service)
        self._thread.start()
        self.await_progress()
        return self

    def __exit__(self, *error):
        self._choosing = self._rewarding = False
        self._thread.join()

    def introduce(self, service):
        """Have it know every experiment, and send it traffic."""
        with service.client() as http:
            for name, settings in EXPERIMENTS.items():
                eventually(lambda n=name, s=settings: http.put(f"/experiments/{n}", json=s).is_success, 60)
                eventually(lambda n=name: http.get(f"/experiments/{n}/results").is_success, 60)
        self.services = list({*self.services, service})
        self.stopping.discard(service)

    def await_progress(self, names=EXPERIMENTS, of=lambda books: len(books.confirmed)):
        """Wait until each of these experiments has had a few more: by default, of confirmed rewards."""
        targets = {name: of(self.books[name]) + 10 for name in names}
        eventually(lambda: all(of(self.books[name]) >= target for name, target in targets.items()), 90)

    def await_mode(self, mode, names=EXPERIMENTS):
        self.await_progress(names, lambda books: books.modes[mode])

    def finish(self):
        """Stop choosing, and wait until every reward has had its last word."""
        self._choosing = False
        eventually(lambda: not self._unsent and not self._in_hand, 90)
        self.__exit__()

    async def _run(self):
        limits = aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(connector=limits, timeout=aiohttp.ClientTimeout(30)) as self._http:
            await asyncio.gather(*[job() for job in (self._read, self._report) * self._connections])

    async def _read(self):
        while self._choosing:
            self._in_hand += 1
            await self._choose(self._rng.choice(list(EXPERIMENTS)))
            self._in_hand -= 1
            await asyncio.sleep(self._pause)

    async def _choose(self, name):
        service, books, started = self._pick(), self.books[name], time.monotonic()
        status, decision = await self._post(service, "choose", experiment=name, user_id=next(self._users))
        if status is None and service in self.stopping | self.mortal:
            books.unanswered += 1
        elif status != 200:
            self.failures.append((name, status, decision))
        else:
            self.slowest = max(self.slowest, time.monotonic() - started)
            books.modes[decision["mode"]] += 1
            share = 0.02 if decision["mode"] == "degraded" else 0.5
            if self._rng.random() < share and len(self._unsent) < _MOST_UNSENT:
                value = self._rng.randrange(1, 1_000) if name == "amounts" else 1
                self._unsent += [(name, decision, value)] * self._rng.choice([1, 1, 1, 2])

    async def _report(self):
        while self._rewarding:
            if self._unsent:
                self._in_hand += 1
                if not await self._reward(*(reward := self._unsent.popleft())):
                    self._unsent.append(reward)
                    await asyncio.sleep(0.02)
                self._in_hand -= 1
            else:
                await asyncio.sleep(0.02)

    async def _reward(self, name, decision, value):
        """Whether the answer was final."""
        status, receipt = await self._post(
            self._pick(), "reward", decision_id=decision["decision_id"], value=value
        )
        books = self.books[name]
        outcome = "retried" if status in (None, 503) else receipt.get("outcome")
        if decision["mode"] == "degraded":
            if outcome not in ("retried", "ignored"):
                self.failures.append((name, status, receipt))
        elif outcome in ("accepted", "duplicate"):
            books.confirmed[decision["decision_id"]] = decision["arm"], value
        else:
            books.refusals[outcome] += 1
        return outcome != "retried"

    def _pick(self):
        return self._rng.choice(
            [each for each in self.services if each not in self.stopping] or self.services
        )

    async def _post(self, service, route, **body):
        try:
            async with self._http.post(f"{service.url}/{route}", json=body) as response:
                return response.status, await response.json(content_type=None)
        except (aiohttp.ClientError, TimeoutError) as error:
            return None, repr(error)
