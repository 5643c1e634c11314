"""Each command and the Python client, at the usual size and ten times that, beside a baseline.

python -m benchmarks.commands [--only start-up|simulate|log|users|loadtest|client]...
"""

import argparse
import asyncio
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks.client import latencies
from benchmarks.harness import cpu_seconds
from tests.servers import Service, environment

SCALES = (1, 10)
ROWS, BATCH = 50_000, 1_000

# A child's peak memory starts at its parent's, so a small Python stands between.
_WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print([time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024])
"""
_DOWNLOAD = """
import http.client, shutil, sys
service = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
service.request("GET", sys.argv[2])
shutil.copyfileobj(service.getresponse(), sys.stdout.buffer)
"""
_PARSE = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
_SCENARIO = """
runs = 1
periods = {periods}
arms = {{ count = {arms}, lognormal = [0.01, 0.73] }}
feedback.delay = 1
change.turnover = 0.005
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def python(*words: object) -> Cost:
    command = [sys.executable, "-c", _WATCH, sys.executable, *map(str, words)]
    done = subprocess.run(command, env=environment(), capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return Cost(*json.loads(done.stdout))


def armwise(*words: object) -> Cost:
    return python("-m", "armwise", *words)


def row(job: str, cost: Cost, baseline: str, base_seconds: float) -> None:
    ratio = cost.seconds / base_seconds
    print(f"| {job} | {cost.seconds:.2f} s | {ratio:.1f} | {baseline} | {cost.megabytes:.0f} |", flush=True)


def start_up(service: Service) -> None:
    base = min(python("-c", "import typer.rich_utils") for _ in range(3))
    row("`--help`", min(armwise("--help") for _ in range(3)), "Importing Typer and Rich", base.seconds)


def simulate(service: Service) -> None:
    file = service.folder / "scenario.toml"
    for periods, arms in ((500, 20), (5_000, 20), (500, 200)):
        file.write_text(_SCENARIO.format(periods=periods, arms=arms))
        textbook, default = (
            armwise("simulate", file, "--json", "--policy", policy) for policy in ("textbook", "thompson")
        )
        row(f"`simulate`, {periods:,} periods, {arms} arms", default, "Textbook policy", textbook.seconds)


def log(service: Service) -> None:
    rng = Random(0)
    for rows in (ROWS * scale for scale in SCALES):
        name = f"log-{rows}"
        _fill(service, name, rows, {}, lambda: {"context": {f"f{n}": rng.randrange(100) for n in range(10)}})
        files = _export(service, name, "log", rows)
        base = python("-c", _PARSE, files[0])
        for file in files:
            cost = armwise("evaluate", file, "--include-open", "--policy", "thompson")
            row(f"`evaluate`, {rows:,} rows of `{file.suffix}`", cost, "`json.loads` of each", base.seconds)


def users(service: Service) -> None:
    rng = Random(0)
    for rows in (ROWS * scale for scale in SCALES):
        _fill(service, f"users-{rows}", rows, {"sticky": True}, lambda: {"user_id": rng.randbytes(16).hex()})
        _export(service, f"users-{rows}", "users", rows, "--users")


def loadtest(service: Service) -> None:
    """By CPU time, since the options set the wall clock. The driver is measured, so no threshold applies."""
    for rate in (1_000 * scale for scale in SCALES):
        before = cpu_seconds(service.child.pid)
        plan = f"--rate={rate}", "--duration=3", "--delay=0.1"
        cost = armwise("loadtest", service.url, *plan, "--max-errors=1", "--max-degraded=1")
        job, base = f"`loadtest`'s CPU, 3 s at {rate:,} a second", cpu_seconds(service.child.pid) - before
        row(job, cost._replace(seconds=cost.cpu_seconds), "The service's CPU", base)


def client(service: Service) -> None:
    with service.client() as http:
        http.put("/experiments/bench", json={})
    for scale in SCALES:
        arms, context = [f"arm-{n}" for n in range(20 * scale)], {f"f{n}": n for n in range(10 * scale)}
        times = asyncio.run(latencies(service, 1_000, arms=arms, context=context))
        base = times.pop("prepared bytes on a bare socket")
        for call, taken in times.items():
            job = f"`{call}`, {len(arms)} arms, {len(context)} features"
            print(f"| {job} | {taken:.3f} ms | {taken / base:.2f} | `/choose` on a bare socket | |")


def _fill(service: Service, name: str, rows: int, settings: dict[str, Any], more: Callable[[], Any]) -> None:
    """Decisions among 20 arms, of which one in twenty is rewarded."""
    with service.client() as http:
        http.put(f"/experiments/{name}", json={"arms": [f"arm-{n}" for n in range(20)], **settings})
        for _ in range(rows // BATCH):
            requests = [{"experiment": name, **more()} for _ in range(BATCH)]
            shown = http.post("/choose/batch", json={"requests": requests}).json()["results"]
            rewards = [{"decision_id": each["decision_id"]} for each in shown[::20]]
            http.post("/reward/batch", json={"rewards": rewards}).raise_for_status()
        http.get(f"/experiments/{name}/results")  # Waits for the learner.


def _export(service: Service, name: str, route: str, rows: int, *options: str) -> list[Path]:
    base = python("-c", _DOWNLOAD, service.port, f"/experiments/{name}/{route}")
    files = [service.folder / f"{name}{suffix}" for suffix in (".jsonl", ".csv")]
    for file in files:
        cost = armwise("export", name, "--url", service.url, "--output", file, *options)
        row(f"`export`, {rows:,} rows of {route} as `{file.suffix}`", cost, "Reading the route", base.seconds)
    return files


def main() -> None:
    parts = {
        part.__name__.replace("_", "-"): part for part in (start_up, simulate, log, users, loadtest, client)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts)
    names = parser.parse_args().only or parts
    print("| Job | Time | × baseline | Baseline | Peak, MB |\n|---|--:|--:|---|--:|")
    with TemporaryDirectory() as folder, Service(Path(folder)) as service:
        for name in names:
            parts[name](service)


if __name__ == "__main__":
    main()
