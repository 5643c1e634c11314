"""CPU time of the default policy's work between two requests: python -m benchmarks.policy_speed"""

import time
from collections.abc import Callable

import numpy as np
from rich.console import Console
from rich.table import Table

from armwise_policies import codec
from armwise_policies.arms import Arm
from armwise_policies.events import Decisions, Events, Rewarded
from armwise_policies.experiment import Experiment
from armwise_policies.models.rates import Rates
from armwise_policies.settings import Settings
from armwise_policies.snapshot import Ask

ROWS, FOLDS, FOLD_SECONDS, BATCH = 2000, 300, 0.05, 32


def cpu_seconds(work: Callable[[], object], times: int) -> float:
    work()
    start = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - start) / times


def measure(arms: int, offered: int, kind: str) -> list[str]:
    """`offered` arms at a time, of which enough come and go for there to have been `arms`."""
    rng = np.random.default_rng(0)
    experiment, known = (
        Experiment(Settings(reward={"kind": kind})),
        [Arm(id=str(each)) for each in range(arms)],
    )
    rates, spent = rng.lognormal(np.log(0.03), 0.5, arms), []
    for fold in range(FOLDS):
        first = min(fold * 2 * (arms - offered) // FOLDS, arms - offered)
        times = 1.8e9 + FOLD_SECONDS * (fold + np.sort(rng.random(ROWS)))
        decided = Decisions(arms=known, arm=first + rng.integers(offered, size=ROWS), time=times)
        paid = decided.where(rng.random(ROWS) < rates[decided.arm])
        values = rng.lognormal(size=len(paid.arm)) if kind == "numeric" else np.ones(len(paid.arm))
        rewarded = Rewarded(of=paid, value=values, arrived=paid.time + 0.002)
        shared = Ask(known, first + np.arange(min(offered, 1000))[None], BATCH)
        start = time.process_time()
        experiment.fold(Events(now=times[-1] + 0.002, decided=decided, rewarded=[rewarded]))
        snapshot = experiment.snapshot(rng)
        snapshot.decide(shared, rng)
        spent.append(time.process_time() - start)

    model = experiment.knowledge.model(Rates)
    pool = np.arange(max(arms - 100, 0), arms)
    differing = Ask(known, np.array([rng.permutation(pool)[:20] for _ in range(BATCH)]), BATCH)
    slates = Ask(known, shared.offers, BATCH, count=5)
    asks = [
        cpu_seconds(lambda ask=ask: snapshot.decide(ask, rng), 300) for ask in (shared, differing, slates)
    ]
    estimates = cpu_seconds(
        lambda: model.belief(experiment.knowledge, experiment.settings).estimates(known), 5
    )
    return [
        f"{offered:,} of {arms:,}, {kind}",
        f"{np.mean(spent[-100:]) * 1e3:.2f}",
        f"{len(codec.encode(model)) / 1000:,.0f}",
        *(f"{seconds / BATCH * 1e6:.2f}" for seconds in asks),
        f"{estimates * 1e3:.1f}",
    ]


def main() -> None:
    table = Table(
        "arms offered", "fold to first decision, ms", "state, KB", caption="Requests: µs each, 32 at once"
    )
    for name in ("shared offer", "own 20 arms", "slate of 5", "estimates, ms"):
        table.add_column(name)
    for arms, offered in ((20, 20), (100, 100), (1000, 1000), (10_000, 100), (10_000, 10_000)):
        table.add_row(*measure(arms, offered, "binary"))
    for arms, offered in ((20, 20), (10_000, 100)):
        table.add_row(*measure(arms, offered, "numeric"))
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
