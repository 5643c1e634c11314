"""How often the intervals of `armwise evaluate` hold the truth, and how long it takes.

python -m benchmarks.evaluate coverage [--runs N] [--policy KIND]
python -m benchmarks.evaluate fidelity
python -m benchmarks.evaluate speed [--rows N] [--policy KIND]...
"""

import json
import os
import resource
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from armwise_lab.evaluate.candidates import Always, candidate
from armwise_lab.evaluate.report import judge
from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats
from armwise_policies.events import Decisions, Events, Rewarded
from armwise_policies.experiment import Experiment
from armwise_policies.settings import Settings
from armwise_policies.snapshot import Ask
from benchmarks.logs import Watched, World, write_export

WORLDS = {
    "uniform log, 5% clicks": World(),
    "uniform log, 1% clicks, 2,000 rows": World(rows=2_000, rate=0.01),
    "skewed log, 1% clicks": World(logger="skewed", rate=0.01),
    "skewed log, 40% clicks": World(logger="skewed", rate=0.4),
    "Thompson log, 2% clicks": World(logger="thompson", rate=0.02),
    "Thompson log, 20% clicks": World(logger="thompson", rate=0.2),
    "skewed log, revenue with σ = 1": World(logger="skewed", revenue=1),
    "uniform log, revenue with σ = 2": World(revenue=2),
}
ESTIMATORS = ("ips", "self_normalised", "doubly_robust", "replay")

app = typer.Typer(add_completion=False)


def covered(world: World, policy: str, runs: int) -> dict[str, list[bool]]:
    """For each estimator, whether its interval held the truth, in each run that gave one."""
    hits = defaultdict(list)
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        log, means = world.log(rng)
        watched = Watched(
            Always("arm-0", log) if policy == "arm" else candidate(policy, log, None, rng), means
        )
        for name, estimate in judge(log, [watched], world.rows // 25, seed).policies[0].estimates.items():
            hits[name].append(estimate.interval[0] <= watched.truth <= estimate.interval[1])
    return hits


@app.command()
def coverage(runs: int = 400, policy: str = "uniform") -> None:
    """`--policy arm` judges one fixed arm."""
    print(f"{policy:36}", *(f"{name:>16}" for name in ESTIMATORS))
    for name, world in WORLDS.items():
        hits = covered(world, policy, runs)
        print(
            f"{name:36}",
            *(f"{np.mean(hits[each] or [0]):8.1%} of {len(hits[each]):<4}" for each in ESTIMATORS),
        )


def played(policy: str, means: Floats, rows: int, batch: int, rng: np.random.Generator) -> float:
    """The true mean reward of the policy when it makes the choices itself."""
    experiment = Experiment(Settings.model_validate({"policy": {"kind": policy}}))
    arms, total = [Arm(id=str(code)) for code in range(len(means))], 0.0
    for start in range(0, rows, batch):
        ask = Ask(arms, np.arange(len(arms))[None], size=batch)
        arm = experiment.snapshot(rng).decide(ask, rng).arm[:, 0]
        decided = Decisions(arms=arms, arm=arm, time=1.0 + start + np.arange(batch))
        clicked = rng.random(batch) < means[arm]
        rewarded = Rewarded(of=decided, value=np.ones(batch), arrived=decided.time).where(clicked)
        experiment.fold(Events(now=start + batch, decided=decided, rewarded=[rewarded] * bool(clicked.any())))
        total += means[arm].sum()
    return total / rows


@app.command()
def fidelity(runs: int = 40, rows: int = 20_000) -> None:
    """What a policy earns when replayed over a uniform log, as a share of what it earns on its own."""
    for policy in ("thompson", "epsilon_greedy", "greedy", "ucb"):
        replayed = own = 0.0
        for seed in range(runs):
            rng = np.random.default_rng(seed)
            log, means = World(rows).log(rng)
            watched = Watched(candidate(policy, log, None, rng), means)
            judge(log, [watched], rows // 100)
            replayed, own = replayed + watched.truth, own + played(policy, means[0], rows, rows // 100, rng)
        print(f"{policy:16} {replayed / own:.3f}")


@app.command()
def speed(rows: int = 1_000_000, features: int = 10, policy: list[str] | None = None) -> None:
    """The whole command, from its start, on an export with 20 arms."""
    log, _ = World(rows=rows, arms=20, segments=5).log(np.random.default_rng(0))
    with TemporaryDirectory() as folder:
        path = Path(folder, "log.jsonl")
        write_export(log, path, amounts=features - 1)
        for kind in policy or ["uniform", "thompson", "contextual_thompson"]:
            command = [sys.executable, "-m", "armwise", "evaluate", str(path), "--json", "--policy", kind]
            start, used = time.perf_counter(), sum(os.times()[2:4])
            report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            seconds, used = time.perf_counter() - start, sum(os.times()[2:4]) - used
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
            value = report["policies"][0]["estimates"]["doubly_robust"]["estimate"]
            print(
                f"{kind:22} {seconds:5.1f} s, CPU {used:.1f} s, peak so far {peak:.0f} MB, reward {value:.4f}"
            )


if __name__ == "__main__":
    app()
