"""Where a fault is played: its servers, its load, and the audit afterwards."""

import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count

from tests.faults.readers import Readers
from tests.servers import RedisServer, Service, eventually


@dataclass
class Audit:
    decisions: int = 0
    degraded: int = 0
    rewards: int = 0
    retries: int = 0
    unseen: int = 0
    """Decisions on record whose answer never reached the backend."""
    forgotten: int = 0
    """Decisions that died with Redis, net of those."""
    slowest: float = 0.0


class Stage(ExitStack):
    """In full, faults last as long as they say and the load is flat out. Otherwise both are light."""

    def __init__(self, folder, *, full=False):
        super().__init__()
        self.folder, self.full, self._numbers = folder, full, count()

    def redis(self, *options):
        return self.enter_context(RedisServer(self.folder / f"redis-{next(self._numbers)}", *options))

    def service(self, redis=None, *options, **env):
        """On anything with a `url`, or on its embedded store."""
        env |= {"ARMWISE_REDIS_URL": redis.url} if redis else {}
        return self.enter_context(Service(self.folder / f"service-{next(self._numbers)}", *options, **env))

    def load(self, *services):
        connections, pause = (16, 0) if self.full else (6, 0.02)
        self.readers = self.enter_context(Readers(services, connections=connections, pause=pause))
        self.wait(1)
        return self.readers

    def wait(self, seconds):
        time.sleep(seconds if self.full else seconds / 5)

    def audit(self, *, redis_died=False):
        """Wait for recovery, and check the books. Only Redis's death may lose decisions, and no reward."""
        readers = self.readers
        readers.await_progress()
        readers.finish()
        assert not readers.failures, readers.failures[:5]
        audit = Audit(slowest=readers.slowest)
        for service in readers.services:
            assert "Traceback" not in service.output, service.output
        with next(each for each in readers.services if each not in readers.stopping).client() as http:
            for name, books in readers.books.items():
                results = _insist(http, "GET", f"/experiments/{name}/results")
                _check_rewards(http, name, books, results)
                extra = results["decisions"] - books.modes["policy"]
                assert extra <= books.modes["degraded"] + books.unanswered, (name, extra)
                assert redis_died or (extra >= 0 and not books.refusals["unknown"]), (
                    name,
                    extra,
                    books.refusals,
                )
                audit.decisions += books.modes.total()
                audit.degraded += books.modes["degraded"]
                audit.rewards += len(books.confirmed)
                audit.retries += books.refusals["retried"]
                audit.unseen += max(extra, 0)
                audit.forgotten += max(-extra, 0)
        return audit


def _check_rewards(http, name, books, results):
    """Each arm's totals are the backend's, and the store still knows every reward that it confirmed."""
    fleeting = name == "fleeting"
    assert set(books.refusals) <= {"retried", "unknown", "expired" if fleeting else "retried"}, books.refusals
    counts, sums = Counter(), Counter()
    for arm, value in books.confirmed.values():
        counts[arm] += 1
        sums[arm] += value
    found = {arm["arm"]: (arm["rewards"], arm["reward_sum"]) for arm in results["arms"]}
    if fleeting:  # Before a reward was told `expired`, an earlier try may have counted.
        assert all(rewards >= counts[arm] for arm, (rewards, _) in found.items()), (found, counts)
        assert 0 <= results["rewards"] - counts.total() <= books.refusals["expired"], (found, counts)
        return
    assert found == {arm: (counts[arm], sums[arm]) for arm in found.keys() | counts.keys()}, (
        name,
        found,
        sums,
    )
    again = [{"decision_id": key, "value": value} for key, (_, value) in books.confirmed.items()]
    for start in range(0, len(again), 2_000):
        receipts = _insist(http, "POST", "/reward/batch", {"rewards": again[start : start + 2_000]})
        assert {each["outcome"] for each in receipts["results"]} == {"duplicate"}, name


def _insist(http, method, path, body=None):
    def attempt():
        response = http.request(method, path, json=body)
        return response.status_code != 503 and response.raise_for_status().json()

    return eventually(attempt, 60)
