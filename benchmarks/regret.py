"""The default policy's regret as a share of textbook Thompson's: python -m benchmarks.regret upworthy.csv

The defaults were tuned on the file's first, third, fifth ... test, so this plays only the others.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from armwise_lab.simulate import runner
from armwise_lab.simulate.bandit import BanditCase
from armwise_lab.simulate.case import Request
from armwise_lab.simulate.choice import choose_cases
from armwise_lab.simulate.summary import summarise

POLICIES = ("textbook", "thompson")


def rows(upworthy: Path) -> Iterator[tuple[str, BanditCase]]:
    def cases(scenario: str, runs: int, request: Request, *names: str) -> list[BanditCase]:
        chosen = choose_cases(scenario, request, names, POLICIES, runs)
        return [replace(case, tests=case.tests[1::2]) for case in chosen if isinstance(case, BanditCase)]

    real = Request(data=upworthy)
    plan = {
        "frontpage": cases("frontpage", 8, real),
        "headlines": cases("headlines", 600, real),
        "tail of headlines": cases("headlines", 2400, real, "swing"),
        "revenue": cases("revenue", 200, Request()),
        "long-run": cases("long-run", 400, Request()),
        "delay-table": cases(
            "delay-table", 2, Request(decisions=10**6), "delta-100", "delta-316", "delta-1000"
        ),
        "delay-table, short": cases(
            "delay-table", 24, Request(), "delta-1", "delta-3", "delta-10", "delta-32"
        ),
    }
    for traffic, pages, tests in ((0.1, 12, 100), (10, 2, 50)):
        plan[f"frontpage × {traffic}"] = cases("frontpage", pages, replace(real, traffic=traffic))
        plan[f"headlines × {traffic}"] = cases("headlines", tests, replace(real, traffic=traffic))
    return ((section, case) for section, each in plan.items() for case in each)


def line(section: str, case: BanditCase, outcomes: runner.Outcomes) -> str:
    textbook, ours = summarise(case, outcomes).policies
    theirs, mine = (np.array([run.curve[-1] for run in outcomes[policy]]) for policy in POLICIES)
    share = ours.mean / textbook.mean
    margin = 1.96 * (mine - share * theirs).std(ddof=1) / np.sqrt(len(mine)) / textbook.mean
    return (
        f"{section:20}{case.name:12}{len(mine):5} runs  "
        f"textbook {textbook.mean:9,.1f}  ours {ours.mean:9,.1f}  "
        f"share {share:.2f} ± {margin:.2f}  worst 1% {ours.worst_percent / textbook.worst_percent:.2f}  "
        + "".join(f"{name} {value:.2f}" for name, value in ours.figures.items())
    )


def main(
    upworthy: Annotated[Path, typer.Argument(help="Columns test_id, impressions and clicks.")],
    only: Annotated[str, typer.Option(help="The sections whose name starts with this.")] = "",
) -> None:
    for section, case in rows(upworthy):
        if section.startswith(only):
            (outcomes,) = runner.play([case], jobs=os.cpu_count() or 1)
            print(line(section, case, outcomes), flush=True)


if __name__ == "__main__":
    typer.run(main)
