"""Real headline tests, played over HTTP against two replicas on one Redis.

python -m benchmarks.upworthy FILE [--tests N] [--period SECONDS] [--batch N] [--seed N] [--json]

FILE has a row for each arm, with test_id, impressions and clicks, and its observed click rates are taken as
true. The tests are drawn from it at random and run side by side. Each gets 100 periods of 500 readers, whose
clicks are one period late on average; a tenth are sent twice. Either replica may get any request.
"""

import asyncio
import json
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import typer
import uvloop

from armwise_lab.loadtest.driver import Driver
from armwise_lab.loadtest.plan import Plan, Target
from armwise_lab.loadtest.report import regret
from armwise_lab.remote import Address
from armwise_lab.simulate.past_tests import read_past_tests
from benchmarks.harness import KEY
from tests.servers import RedisServer, Service

PERIODS, READERS_PER_PERIOD = 100, 500
TARGET_SHARE = 1 / 3


def plans(file: Path, tests: int, period: float, batch: int, seed: int) -> list[Plan]:
    archive = read_past_tests(file)
    return [
        Plan(
            click_rates={f"headline-{arm}": float(rate) for arm, rate in enumerate(archive[test])},
            seconds=PERIODS * period,
            rate=READERS_PER_PERIOD / period,
            connections=4,
            batch=batch,
            delay=period,
            timeout=30,
            seed=seed * len(archive) + test,
        )
        for test in np.random.default_rng(seed).permutation(len(archive))[:tests].tolist()
    ]


async def play(target: Target, plans: list[Plan]) -> list[Driver]:
    drivers = [Driver(target, plan) for plan in plans]
    async with asyncio.TaskGroup() as tasks:
        for driver in drivers:
            tasks.create_task(driver.run())
            await asyncio.sleep(0.02)
    return drivers


def summarise(drivers: list[Driver]) -> dict[str, Any]:
    audits = [driver.audit for driver in drivers if driver.audit]
    meters = [meter for driver in drivers for meter in (driver.readers.meter, driver.clicks.meter)]
    lost, even = np.array([(each.clicks, each.even_split) for each in map(regret, drivers)]).T
    share = lost.sum() / even.sum()
    return {
        "tests": len(drivers),
        "tests_with_equal_books": sum(audit.exact for audit in audits),
        "driver_decisions": sum(audit.decisions.driver for audit in audits),
        "service_decisions": sum(audit.decisions.service for audit in audits),
        "driver_rewards": sum(audit.rewards.driver for audit in audits),
        "service_rewards": sum(audit.rewards.service for audit in audits),
        "duplicates": sum(meter.answers["duplicate"] for meter in meters),
        "degraded": sum(meter.answers["degraded"] for meter in meters),
        "errors": sum(meter.errors.total() for meter in meters),
        "regret": lost.sum(),
        "even_split_regret": even.sum(),
        "share_of_even_split": share,
        # The usual standard error of a ratio of sums, each test being one sample.
        "standard_error": np.linalg.norm(lost - share * even) / even.sum(),
    }


def main(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    tests: int = 50,
    period: Annotated[float, typer.Option(help="Seconds.")] = 0.5,
    batch: Annotated[int, typer.Option(help="Readers in a request.")] = 25,
    seed: int = 0,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    chosen = plans(file, tests, period, batch, seed)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        redis = stack.enter_context(RedisServer(folder / "redis"))
        replicas = [
            stack.enter_context(Service(folder / name, "--redis-url", redis.url, ARMWISE_ADMIN_KEY=KEY))
            for name in ("first", "second")
        ]
        target = Target([Address.parse(replica.url) for replica in replicas], KEY)
        figures = summarise(uvloop.run(play(target, chosen)))
    if as_json:
        print(json.dumps(figures, indent=2))
    else:
        print(
            "\n".join(f"{name.replace('_', ' '):24}{round(value, 3):>12,}" for name, value in figures.items())
        )
    if figures["tests_with_equal_books"] < len(chosen) or figures["share_of_even_split"] >= TARGET_SHARE:
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
