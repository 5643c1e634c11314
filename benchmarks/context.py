"""CPU time and stored size of a contextual policy, driven as the service drives it.

python -m benchmarks.context --arms 20 --features 10 --count 1
"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from armwise_policies import codec
from armwise_policies.arms import Arm
from armwise_policies.arrays import objects
from armwise_policies.events import Decisions, Events, Rewarded
from armwise_policies.experiment import Experiment
from armwise_policies.fields import Features
from armwise_policies.models.context.tastes import Tastes
from armwise_policies.settings import Settings
from armwise_policies.snapshot import Ask

ASK, ASKS_A_FOLD, SECONDS_A_FOLD = 32, 32, 0.05


def contexts(size: int, features: int, rng: np.random.Generator) -> list[Features]:
    """Half are categories with five values, and half are amounts."""
    columns = {
        f"feature {each}": rng.lognormal(size=size) if each % 2 else rng.choice(list("abcde"), size)
        for each in range(features)
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows] or [{}] * size


def measure(options: argparse.Namespace) -> dict[str, float]:
    rng, size, spent = np.random.default_rng(0), ASK * ASKS_A_FOLD, Counter[str]()
    experiment = Experiment(Settings.model_validate({"policy": {"kind": options.policy}}))
    total = options.arms + options.turnover * options.folds
    arms = [
        Arm(id=str(each), features=features or None)
        for each, features in enumerate(contexts(total, options.arm_features, rng))
    ]
    rates = rng.lognormal(np.log(0.02), 0.5, total)

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        start = time.process_time()
        yield
        spent[name] += time.process_time() - start

    for fold in range(options.folds):
        now, readers = 1.8e9 + fold * SECONDS_A_FOLD, contexts(size, options.features, rng)
        offers = np.arange(options.arms)[None] + fold * options.turnover
        with timed("snapshot"):
            snapshot = experiment.snapshot(rng)
        with timed("decide"):
            asks = (
                Ask(arms, offers, ASK, options.count, readers[at : at + ASK]) for at in range(0, size, ASK)
            )
            arm = np.concatenate([snapshot.decide(ask, rng).arm for ask in asks]).ravel()
        decided = Decisions(
            arms=arms,
            arm=arm,
            time=np.linspace(now, now + SECONDS_A_FOLD, size, endpoint=False).repeat(options.count),
            slot=np.tile(np.arange(options.count), size),
            context=objects(readers).repeat(options.count),
        )
        clicked = decided.where(rng.random(len(arm)) < rates[arm] / (1 + decided.slot))
        rewarded = Rewarded(of=clicked, value=np.ones(len(clicked.arm)), arrived=clicked.time)
        with timed("fold"):
            experiment.fold(Events(now=now + SECONDS_A_FOLD, decided=decided, rewarded=[rewarded]))
        with timed("store"):
            codec.encode(experiment.knowledge)
    model = experiment.knowledge.model(Tastes)
    figures = {f"{name}, µs": seconds / options.folds / size * 1e6 for name, seconds in spent.items()}
    sizes = {"columns": len(model.chance.layout), "state, kB": len(codec.encode(model)) / 1000}
    return figures | {"all, µs": sum(figures.values())} | sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policy", default="contextual_thompson")
    numbers = {"arms": 20, "features": 10, "arm-features": 0, "count": 1, "turnover": 0, "folds": 200}
    for name, default in numbers.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    figures = {name: round(value, 1) for name, value in measure(options).items()}
    print(
        json.dumps(figures)
        if options.json
        else "  ".join(f"{name} {value}" for name, value in figures.items())
    )


if __name__ == "__main__":
    main()
