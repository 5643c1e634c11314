"""The frontpage scenario against a real service, in periods of 100 ms: python -m benchmarks.frontpage_http

Textbook Thompson and the default meet the same articles in the simulator. On a busy machine periods stretch.
"""

import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import httpx
import numpy as np
import orjson
import typer

from armwise_lab.simulate.bandit import DEFAULT, TEXTBOOK, BanditCase
from armwise_lab.simulate.case import Request
from armwise_lab.simulate.choice import choose_cases
from armwise_lab.simulate.readers import Readers
from armwise_lab.simulate.score import Score
from armwise_lab.simulate.truth import Truth
from tests.servers import Service

PERIOD_SECONDS = 0.1


def post(client: httpx.Client, path: str, body: bytes) -> list[dict[str, Any]]:
    return orjson.loads(client.post(path, content=body).raise_for_status().content)["results"]


def play(client: httpx.Client, name: str, case: BanditCase, truth: Truth, rng: np.random.Generator) -> float:
    world = case.world
    reward = {"window_seconds": Readers.window_seconds(world)}
    client.put(f"/experiments/{name}", json={"reward": reward}).raise_for_status()
    readers, score = Readers(world, truth.arms, False, rng), Score(world)
    on_the_way: dict[int, list[dict[str, str]]] = defaultdict(list)
    for period in range(world.periods):
        end = time.monotonic() + PERIOD_SECONDS
        if rewards := on_the_way.pop(period, None):
            post(client, "/reward/batch", orjson.dumps({"rewards": rewards}))
        means = truth.advance(period, 1)
        places = {truth.arms[code].id: place for place, code in enumerate(truth.live)}
        request = orjson.dumps({"experiment": name, "arms": list(places)})
        time.sleep(max(end - PERIOD_SECONDS / 2 - time.monotonic(), 0))
        decisions = post(client, "/choose/batch", b'{"requests":[%s]}' % b",".join([request] * world.traffic))
        shown = np.array([places[decision["arm"]] for decision in decisions])
        score.add(np.bincount(shown, minlength=len(means))[None], means)
        (clicked,) = (rng.random(len(shown)) < means[shown]).nonzero()
        due = np.ceil(readers.due(np.full(len(clicked), period + 0.5), shown[clicked]))
        for reader, when in zip(clicked, due, strict=True):
            on_the_way[int(when)].append({"decision_id": decisions[reader]["decision_id"]})
        time.sleep(max(end - time.monotonic(), 0))
    client.delete(f"/experiments/{name}")
    return float(score.outcome().curve[-1])


def main(
    upworthy: Annotated[Path, typer.Argument(help="Columns test_id, impressions and clicks.")],
    condition: Annotated[list[str] | None, typer.Option(help="By default all four.")] = None,
    seed: int = 0,
) -> None:
    request = Request(data=upworthy, period_seconds=PERIOD_SECONDS)
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder)) as service,
        service.client() as client,
    ):
        for whole in choose_cases("frontpage", request, condition or ()):
            assert isinstance(whole, BanditCase)
            case, start = replace(whole, tests=whole.tests[1::2]), time.monotonic()
            world, rng = np.random.default_rng(seed).spawn(2)
            ours = play(client, case.name, case, Truth(case.world, case.tests, 0, world), rng)
            period = (time.monotonic() - start) / case.world.periods
            textbook, simulated = (
                case.play(body, 0, *np.random.default_rng(seed).spawn(2)).curve[-1]
                for body in (TEXTBOOK, DEFAULT)
            )
            print(
                f"{case.name:8} textbook {textbook:7,.0f}  ours {ours:7,.0f}  share {ours / textbook:.2f}  "
                f"simulated {simulated / textbook:.2f}  mean period {period * 1000:.0f} ms",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
