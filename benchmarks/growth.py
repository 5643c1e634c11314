"""How the time of each other route grows, from a usual size to ten times that.

python -m benchmarks.growth [NAME ...]
"""

import argparse
import time
from collections.abc import Callable
from random import Random
from statistics import median
from typing import Any, NamedTuple

from benchmarks.harness import Rig, process_status, rig
from benchmarks.workloads import Body, arms, user

_TRIES = 5


def experiments(stand: Rig, count: int) -> None:
    for number in range(count):
        stand.call("PUT", f"/experiments/e{number or ''}", {"arms": arms(20)})
    stand.decide([{"experiment": f"e{number % count or ''}"} for number in range(40 * count)])


def listed_arms(stand: Rig, count: int) -> None:
    stand.call("PUT", "/experiments/e", {"arms": arms(count)})
    stand.decide([{"experiment": "e"}] * 20_000)


def live_arms(stand: Rig, count: int) -> None:
    stand.call("PUT", "/experiments/e", {})
    rng, pool = Random(1), arms(count)
    stand.decide([{"experiment": "e", "arms": rng.sample(pool, 2)} for _ in range(5 * count)])


def decisions(stand: Rig, count: int) -> None:
    stand.call("PUT", "/experiments/e", {"arms": arms(20)})
    stand.decide([{"experiment": "e"}] * count)


def users(stand: Rig, count: int) -> None:
    stand.call("PUT", "/experiments/e", {"arms": arms(4), "sticky": True})
    rng = Random(1)
    stand.decide([{"experiment": "e", "user_id": user(rng)} for _ in range(count)])


def revisions(stand: Rig, count: int) -> None:
    decisions(stand, 1)
    for number in range(count):
        stand.call("PUT", "/experiments/e", {"arms": arms(20 + number % 2)})


class Job(NamedTuple):
    prepare: Callable[[Rig, int], None]
    """Its name says what the size counts."""
    size: int
    method: str
    path: str
    body: Callable[[int], Body] | None = None
    """By the number of the try."""


def _settings(count: int) -> Callable[[int], Body]:
    return lambda attempt: {"arms": arms(count + attempt)}


JOBS = {
    "results-listed": Job(listed_arms, 5, "GET", "/experiments/e/results"),
    "results-live": Job(live_arms, 1_000, "GET", "/experiments/e/results"),
    "results-log": Job(decisions, 100_000, "GET", "/experiments/e/results"),
    "timeline": Job(live_arms, 1_000, "GET", "/experiments/e/timeline"),
    "log": Job(decisions, 20_000, "GET", "/experiments/e/log"),
    "users": Job(users, 10_000, "GET", "/experiments/e/users"),
    "list": Job(experiments, 100, "GET", "/experiments"),
    "metrics": Job(experiments, 100, "GET", "/metrics"),
    "flags": Job(experiments, 20, "POST", "/ofrep/v1/evaluate/flags", lambda _: {}),
    "revisions": Job(revisions, 100, "GET", "/experiments/e/revisions"),
    "put": Job(revisions, 100, "PUT", "/experiments/e", _settings(22)),
    "delete": Job(decisions, 100_000, "DELETE", "/experiments/e"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(JOBS)}")
    print("| Route | Usual size | ms | × empty route | ms at ten times the size | Growth | MB |")
    print("|---|---|--:|--:|--:|--:|--:|")
    with rig() as stand:
        for name in parser.parse_args().names or JOBS:
            job = JOBS[name]
            empty = median(_timed(stand, "POST", f"{stand.baselines.url}/empty", {"experiment": "e"}, 50))
            usual, tenfold = (measure(stand, job, size) for size in (job.size, 10 * job.size))
            cells = [
                f"`{job.method} {job.path}`",
                f"{job.size:,} {job.prepare.__name__.replace('_', ' ')}",
                f"{usual * 1e3:.1f}",
                f"{usual / empty:.0f}",
                f"{tenfold * 1e3:.1f}",
                f"{tenfold / usual:.1f}",
                f"{process_status(stand.service.child.pid, 'VmHWM'):.0f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


def measure(stand: Rig, job: Job, size: int) -> float:
    """The median time, with one more decision and its reward before each try, so that nothing is cached."""
    stand.start_afresh()
    job.prepare(stand, size)
    times = []
    for attempt in range(1 if job.method == "DELETE" else _TRIES):
        stand.decide([{"experiment": "e", "arms": arms(2), "user_id": attempt}], click_rate=1)
        times += _timed(stand, job.method, job.path, job.body and job.body(attempt), 1)
    return median(times)


def _timed(stand: Rig, method: str, path: str, body: Any, tries: int) -> list[float]:
    times = []
    for _ in range(tries):
        started = time.perf_counter()
        stand.http.request(method, path, json=body).raise_for_status()
        times.append(time.perf_counter() - started)
    return times


if __name__ == "__main__":
    main()
