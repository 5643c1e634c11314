"""Each route's rate as a multiple of an empty FastAPI route's, which is measured just before it.

python -m benchmarks.speed [--seconds N] [--rounds N] [--tenfold] [NAME ...]
"""

import argparse
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from random import Random
from typing import NamedTuple

from benchmarks.harness import Load, Rig, batched, process_status, rig
from benchmarks.workloads import TENFOLD, USUAL, Body, Workload, arms

_PLAIN = [{"experiment": "speed"}]


class Round(NamedTuple):
    ratio: float
    load: Load
    empty: Load
    results: float
    """How long current results took straight after it, which shows whether the learner kept up."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(USUAL | TENFOLD)}")
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3, help="the one with the median ratio is shown")
    parser.add_argument("--tenfold", action="store_true", help="the workloads at ten times the usual size")
    options = parser.parse_args()
    with rig() as stand:
        if not options.names and not options.tenfold:
            baselines(stand, options.seconds)
        print(
            "| Path | A second | × empty route | Range | Target | p99, ms | Empty's p99 | Results, ms | MB |"
        )
        print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
        for name in options.names or (TENFOLD if options.tenfold else USUAL):
            workload = (USUAL | TENFOLD)[name]
            stand.start_afresh()
            rounds = sorted(
                measure(stand, workload, options.seconds, options.rounds), key=lambda each: each.ratio
            )
            _row(workload, rounds, process_status(stand.service.child.pid, "VmHWM"))


def baselines(stand: Rig, seconds: int) -> None:
    for route in ("empty", "textbook"):
        load = stand.wrk(f"{stand.baselines.url}/{route}", _PLAIN, 2 * seconds)
        print(f"The {route} route: {load.rate:,.0f} a second, p99 {load.p99 * 1e3:.1f} ms")
    (ours,) = measure(stand, replace(USUAL["choose"], connections=1), seconds, rounds=1)
    theirs = stand.wrk(f"{stand.baselines.url}/textbook", _PLAIN, seconds, connections=1)
    print(
        f"Median on one connection: {ours.load.median * 1e6:.0f} µs; textbook {theirs.median * 1e6:.0f} µs\n"
    )


def measure(stand: Rig, workload: Workload, seconds: int, rounds: int) -> Iterator[Round]:
    rng = Random(1)
    for name in workload.names():
        stand.call("PUT", f"/experiments/{name}", {"arms": arms(workload.listed), **workload.settings})
    stand.decide(workload.requests(workload.history, rng))
    for _ in range(rounds):
        empty = stand.wrk(f"{stand.baselines.url}/empty", _PLAIN, seconds)
        room = 25 if workload.batch > 1 else 4.5  # More than can be sent, as a multiple of the baseline.
        needed = int(room * empty.requests) if workload.fresh else max(20_000, 64 * workload.batch)
        path, bodies = _on_the_wire(workload, _requests(stand, workload, needed, rng))
        load = stand.wrk(stand.service.url + path, bodies, seconds, workload.connections)
        started = time.monotonic()
        stand.call("GET", "/experiments/speed-0/results")
        yield Round(load.rate * workload.batch / empty.rate, load, empty, time.monotonic() - started)
        assert not load.errors and not _troubles(stand), f"{workload.title}: not every reply was a full one"
        assert not workload.fresh or load.requests * workload.batch < needed, "some requests were sent twice"


def _requests(stand: Rig, workload: Workload, count: int, rng: Random) -> list[Body]:
    requests = list(workload.requests(count, rng))
    if not (workload.returning or workload.follows or workload.route == "/reward"):
        return requests
    earlier = [{"decision_id": each["decision_id"], "arm": each["arm"]} for each in stand.choose(requests)]
    rng.shuffle(earlier)
    if workload.follows:
        return [each | {"after": step["decision_id"]} for each, step in zip(requests, earlier, strict=True)]
    if workload.returning or "user_id" in requests[0]:
        return requests
    return earlier if "count" in requests[0] else [{"decision_id": each["decision_id"]} for each in earlier]


def _on_the_wire(workload: Workload, bodies: list[Body]) -> tuple[str, Iterable[Body]]:
    if workload.route == "/ofrep":
        return "/ofrep/v1/evaluate/flags/speed-0", (
            {"context": {"targetingKey": each["user_id"]}} for each in bodies
        )
    if workload.batch == 1:
        return workload.route, bodies
    field = "requests" if workload.route == "/choose" else "rewards"
    return f"{workload.route}/batch", ({field: some} for some in batched(bodies, workload.batch))


def _troubles(stand: Rig) -> float:
    return stand.metric('armwise_decisions_total{mode="degraded"}') + stand.metric(
        "armwise_fold_errors_total"
    )


def _row(workload: Workload, rounds: list[Round], megabytes: float) -> None:
    ratio, load, empty, results = rounds[len(rounds) // 2]
    cells = [
        workload.title,
        f"{round(load.rate * workload.batch, -2):,.0f}",
        f"{ratio:.2f}",
        f"{rounds[0].ratio:.1f}–{rounds[-1].ratio:.1f}",
        f"{workload.target:g}" if workload.target else "",
        *(f"{seconds * 1e3:.1f}" for seconds in (load.p99, empty.p99)),
        f"{results * 1e3:.0f}",
        f"{megabytes:.0f}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
