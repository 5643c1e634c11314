"""Each route's rate as a multiple of an empty FastAPI route's, measured just before and after it.

python -m benchmarks.speed [--seconds N] [--tenfold] [NAME ...]
"""

import argparse
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from random import Random
from typing import Any

from benchmarks.harness import Load, Rig, process_status, rig
from benchmarks.workloads import TENFOLD, USUAL, Body, Workload, arms

_PLAIN = [{"experiment": "speed"}]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(USUAL | TENFOLD)}")
    parser.add_argument("--seconds", type=int, default=5)
    parser.add_argument("--tenfold", action="store_true", help="the workloads at ten times the usual size")
    options = parser.parse_args()
    chosen = [(USUAL | TENFOLD)[name] for name in options.names] or (
        TENFOLD if options.tenfold else USUAL
    ).values()

    with rig() as stand:
        print("| Path | Items a second | × empty route | Target | p99, ms | Results after it, ms |")
        print("|---|--:|--:|--:|--:|--:|")
        empty = stand.wrk(f"{stand.baselines.url}/empty", _PLAIN, options.seconds)
        _row("Empty FastAPI route", empty, empty.rate)
        if not options.names and not options.tenfold:
            textbook = stand.wrk(f"{stand.baselines.url}/textbook", _PLAIN, options.seconds)
            _row("Textbook FastAPI and Redis", textbook, empty.rate)
        for workload in chosen:
            load, lag = measure(stand, workload, options.seconds, empty.rate)
            before, empty = empty, stand.wrk(f"{stand.baselines.url}/empty", _PLAIN, 2)
            _row(workload.title, load, (before.rate + empty.rate) / 2, workload, lag)
        if not options.names and not options.tenfold:
            lone, _ = measure(stand, USUAL["choose"], 2, empty.rate, connections=1)
            textbook = stand.wrk(f"{stand.baselines.url}/textbook", _PLAIN, 2, connections=1)
            print(
                f"\nOne connection, median: {lone.median * 1e6:.0f} µs; textbook {textbook.median * 1e6:.0f} µs"
            )
        print(f"The worker's peak memory: {process_status(stand.service.child.pid, 'VmHWM'):.0f} MB")


def measure(
    stand: Rig, workload: Workload, seconds: int, baseline: float, connections: int = 64
) -> tuple[Load, float]:
    """The load, and how long current results then took, which shows whether the learner kept up."""
    rng = Random(1)
    for name in workload.names():
        stand.call("PUT", f"/experiments/{name}", {"arms": arms(workload.listed), **workload.settings})
    _teach(stand, workload, rng)
    room = 25 if workload.batch > 1 else 4  # More than can be sent, as a multiple of the baseline.
    needed = int(room * baseline * seconds) if workload.fresh else max(20_000, 64 * workload.batch)
    bodies = list(workload.requests(needed, rng))
    if workload.returning or workload.route == "/reward":
        decisions = list(_choose(stand, bodies))
    if workload.route == "/reward":
        bodies = [{"decision_id": decision["decision_id"]} for decision in decisions]
        rng.shuffle(bodies)
    path, sent = _on_the_wire(workload, bodies)

    troubled = _troubled(stand)
    load = stand.wrk(stand.service.url + path, sent, seconds, connections)
    started = time.monotonic()
    stand.call("GET", "/experiments/speed-0/results")
    catching_up = time.monotonic() - started
    assert not load.errors and _troubled(stand) == troubled, (
        f"{workload.title}: not every reply was a full one"
    )
    assert not workload.fresh or load.requests * workload.batch < needed, "some requests were sent twice"
    for name in workload.names():
        stand.call("DELETE", f"/experiments/{name}")
    return load, catching_up


def _teach(stand: Rig, workload: Workload, rng: Random) -> None:
    """Some history, with rates from 2% to 4%, so that the policy has real posteriors to work from."""
    for _ in range(4):
        decisions = _choose(stand, workload.requests(5_000, rng))
        clicked = [each for each in decisions if rng.random() < 0.02 + int(each["arm"][4:]) % 20 / 1_000]
        rewards = [{"decision_id": each["decision_id"], "arm": each["arm"]} for each in clicked]
        stand.call("POST", "/reward/batch", {"rewards": rewards})
        stand.call("GET", "/experiments/speed-0/results")


def _choose(stand: Rig, requests: Iterable[Body]) -> Iterator[Body]:
    for some in _batched(requests, 500):
        yield from stand.call("POST", "/choose/batch", {"requests": some})["results"]


def _on_the_wire(workload: Workload, bodies: list[Body]) -> tuple[str, Iterable[Body]]:
    if workload.route == "/ofrep":
        return "/ofrep/v1/evaluate/flags/speed-0", (
            {"context": {"targetingKey": each["user_id"]}} for each in bodies
        )
    if workload.batch == 1:
        return workload.route, bodies
    field = "requests" if workload.route == "/choose" else "rewards"
    return f"{workload.route}/batch", ({field: some} for some in _batched(bodies, workload.batch))


def _troubled(stand: Rig) -> tuple[float, float]:
    return stand.metric('armwise_decisions_total{mode="degraded"}'), stand.metric("armwise_fold_errors_total")


def _batched(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    rest = iter(items)
    while some := list(islice(rest, size)):
        yield some


def _row(
    title: str, load: Load, baseline: float, workload: Workload | None = None, lag: float | None = None
) -> None:
    rate = load.rate * (workload.batch if workload else 1)
    target = f"{workload.target:g}" if workload and workload.target else ""
    behind = "" if lag is None else f"{lag * 1e3:.0f}"
    print(
        f"| {title} | {round(rate, -2):,.0f} | {rate / baseline:.2f} | {target} | {load.p99 * 1e3:.1f} | {behind} |",
        flush=True,
    )


if __name__ == "__main__":
    main()
