"""How often verdicts are wrong, how soon they come, and what they cost. See docs/verdicts.md.

    python -m benchmarks.verdicts identical|different|tails|revenue|learn|speed [--runs N] [--only TEXT]

Every run is seeded, goes through `Experiment.snapshot`, `fold` and `results`, and looks after every period.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count, islice, product
from typing import Any

import numpy as np

from armwise_policies import codec
from armwise_policies.analysis.report import TALLIES
from armwise_policies.analysis.results import Results
from armwise_policies.arrays import Floats, Ints, objects
from armwise_policies.chances import pack_chances, unpack_chances
from armwise_policies.events import Decisions, Events, Rewarded, Settled
from armwise_policies.experiment import Experiment
from armwise_policies.settings import Settings
from armwise_policies.snapshot import Ask

WINDOW = 10


@dataclass(frozen=True)
class Amounts:
    label: str
    mean: float
    draw: Callable[[np.random.Generator, int], Floats]

    def mixed(self, share: float, factor: float, other: "Amounts") -> "Amounts":
        """With this share of the amounts from `other`, which is scaled to `factor` times this mean."""

        def draw(rng: np.random.Generator, size: int) -> Floats:
            odd = other.draw(rng, size) * factor * self.mean / other.mean
            return np.where(rng.random(size) < share, odd, self.draw(rng, size))

        label = f"{self.label} with {share:.0%} × {factor:g} ({other.label})"
        return Amounts(label, self.mean * (1 - share + share * factor), draw)


def log_normal(sigma: float) -> Amounts:
    return Amounts(f"σ = {sigma:g}", np.exp(sigma**2 / 2), lambda rng, size: rng.lognormal(0, sigma, size))


def pareto(shape: float) -> Amounts:
    return Amounts(f"Pareto {shape:g}", shape / (shape - 1), lambda rng, size: 1 + rng.pareto(shape, size))


CLICKS = replace(log_normal(0), label="binary")


@dataclass(frozen=True)
class Case:
    rates: tuple[float, ...]
    goal: str = "learn"
    policy: str = "thompson"
    amounts: Amounts = CLICKS
    timing: str = "steady"
    """Or "swing": all rates move by ±60% every 40 periods. Or "sooner": the last arm converts at once."""
    visitors: int = 1000
    constant: bool = False
    """The last arm always pays the same: what makes its mean that of the first."""

    @property
    def means(self) -> Floats:
        """Over the mean amount."""
        return np.array([*self.rates[:-1], self.rates[0 if self.constant else -1]])

    def __str__(self) -> str:
        kind = self.amounts.label
        kind += f" at {self.rates[0]:.1%}, constant at {self.rates[-1]:.0%}" * self.constant
        kind += f" at {self.rates[-1] / self.rates[0] - 1:+.0%}" * (len(set(self.means)) == 2)
        return f"{len(self.rates)} arms | {kind} | {self.goal} | {self.timing}"


def looks(case: Case, seed: int) -> Iterator[Results]:
    """The results after each period, without end. Rewards take 3 periods on average."""
    rng = np.random.default_rng(seed)
    size = len(case.rates)
    reward = {"kind": "binary" if case.amounts is CLICKS else "numeric", "window_seconds": WINDOW}
    given = {"arms": list(range(size)), "goal": case.goal, "policy": {"kind": case.policy}, "reward": reward}
    experiment = Experiment(Settings.model_validate(given))
    arms = experiment.settings.listed
    ask = Ask(arms, np.arange(size)[None])
    arriving: dict[int, list[Floats]] = defaultdict(list)
    closing: dict[int, Settled] = {}
    for period in count():
        chances = experiment.snapshot(rng).probabilities(ask)[0]
        shown = rng.multinomial(case.visitors, chances / chances.sum())
        level = 1 + 0.6 * np.sin(2 * np.pi * period / 40) * (case.timing == "swing")
        converted = rng.binomial(shown, level * np.array(case.rates))
        buyer = np.repeat(np.arange(size), converted)
        value = case.amounts.draw(rng, len(buyer))
        if case.constant:
            value[buyer == size - 1] = case.amounts.mean * case.rates[0] / case.rates[-1]
        delay = np.minimum(rng.exponential(3, len(buyer)).astype(int), WINDOW - 1)
        delay[(buyer == size - 1) & (case.timing == "sooner")] = 0
        purchases = np.column_stack([np.full(len(buyer), period), buyer, value])
        for wait in np.unique(delay).tolist():
            arriving[period + wait].append(purchases[delay == wait])

        idle = np.flatnonzero(shown > converted)
        arm = np.concatenate([buyer, idle])
        decided = Decisions(
            arms=arms,
            arm=arm,
            time=np.full(len(arm), float(period)),
            count=np.concatenate([np.ones_like(buyer), (shown - converted)[idle]]),
            probability=chances[arm],
        )
        closing[period + WINDOW] = Settled(
            of=decided,
            reward=np.concatenate([value, np.zeros(len(idle))]),
            chances=np.tile(unpack_chances(pack_chances(chances)), (len(arm), 1)),
        )
        rewarded = []
        if period in arriving:
            served, which, amount = np.concatenate(arriving.pop(period)).T
            of = Decisions(arms=arms, arm=which.astype(int), time=served)
            rewarded.append(Rewarded(of=of, value=amount, arrived=np.full(len(amount), period + 0.5)))
        settled = closing.pop(period, None)
        experiment.fold(Events(now=period + 1, decided=decided, rewarded=rewarded, settled=settled))
        yield experiment.results()


def errors(case: Case, runs: int, periods: int = 60) -> tuple[float, float, float]:
    """The shares of runs with a false winner, with every lift covered throughout, and with a false alarm."""
    means = case.means
    wrong = covered = alarmed = 0
    for seed in range(runs):
        winners, missed, codes = set(), False, set()
        for results in islice(looks(case, seed), periods):
            winners.add(results.verdict.winner)
            codes.update(notice.code for notice in results.warnings)
            for arm, truth in zip(results.arms, means / means[0] - 1, strict=True):
                low, high = arm.lift.interval if arm.lift else (None, None)
                missed |= (low is not None and low > truth) or (high is not None and high < truth)
        wrong += any((means >= means[int(winner)]).sum() > 1 for winner in winners if winner)
        covered += not missed
        alarmed += bool(codes - {"heavy_tail"})
    return wrong / runs, covered / runs, alarmed / runs


def until_verdict(case: Case, runs: int) -> Floats:
    """The mean visitors and conversions lost up to the verdict, and the share of verdicts that are right."""
    rates = np.array(case.rates)
    figures = []
    for seed in range(runs):
        results = next(each for each in looks(case, seed) if each.verdict.state != "running")
        lost = np.array([arm.decisions for arm in results.arms]) @ (rates.max() - rates)
        figures.append([results.decisions, lost, results.verdict.winner == str(rates.argmax())])
    return np.mean(figures, axis=0)


def _same(arms: int, sigma: float | None, goal: str, timing: str) -> Case:
    return Case(
        (0.03,) * arms, goal, amounts=log_normal(sigma) if sigma else CLICKS, timing=timing, visitors=3000
    )


IDENTICAL = [
    _same(2, None, "earn", "swing"),
    _same(2, None, "learn", "sooner"),
    _same(2, 1, "learn", "steady"),
    _same(2, 2, "earn", "sooner"),
    _same(2, 2, "learn", "swing"),
    _same(4, None, "earn", "sooner"),
    _same(4, None, "learn", "steady"),
    _same(4, 1, "earn", "swing"),
    _same(4, 2, "learn", "sooner"),
    _same(10, None, "learn", "swing"),
    _same(10, 1, "learn", "sooner"),
    _same(10, 2, "earn", "steady"),
]
DIFFERENT = [
    Case((0.02, 0.025, 0.03, 0.036), "earn", timing="swing", visitors=3000),
    Case((0.5, 0.55), "earn", visitors=200),
    Case((0.03, 0.045), "learn", amounts=log_normal(1), timing="swing", visitors=3000),
    Case((0.03, 0.06), "learn", amounts=log_normal(3), visitors=3000),
]
_BASKET = log_normal(0.5)
TAILS = [
    Case((0.03, 0.03), amounts=log_normal(2), visitors=3000, constant=True),
    *(Case((0.003, 0.3), amounts=log_normal(sigma), visitors=100, constant=True) for sigma in (2, 3)),
    *(
        Case((0.03, 0.3), amounts=amounts, visitors=300, constant=True)
        for amounts in [
            *map(log_normal, (2, 3, 4)),
            *map(pareto, (1.5, 1.1)),
            _BASKET.mixed(0.1, -4, log_normal(3)),
            *(_BASKET.mixed(0.03, factor, log_normal(0)) for factor in (20, 25)),
            _BASKET.mixed(0.01, 100, _BASKET),
            _BASKET.mixed(0.02, -20, _BASKET),
        ]
    ),
]
REVENUE = [
    Case((0.03, 0.03 * (1 + lift)), amounts=log_normal(sigma), visitors=round(pace / lift**2))
    for sigma, pace in [(0, 100), (0.5, 100), (1, 300), (1.5, 1500)]
    for lift in (0.1, 0.2, 0.5)
]
LEARN = [
    Case((0.02, 0.025, 0.03, 0.036)),
    Case((0.02, 0.021, 0.022, 0.024, 0.025, 0.026, 0.027, 0.028, 0.03, 0.036), visitors=4000),
    Case((0.02, 0.025, 0.03, 0.036), amounts=_BASKET, visitors=2000),
    Case((0.02, 0.025, 0.03, 0.036), amounts=log_normal(1), visitors=8000),
]
STUDIES = {"identical": IDENTICAL, "different": DIFFERENT, "tails": TAILS, "revenue": REVENUE, "learn": LEARN}


def speed(arms: int, metrics: int, rows: int, kind: str) -> str:
    """CPU time of the tallies in a fold of so many decided and settled rows, their size, and of results."""
    rng = np.random.default_rng(0)
    names = {f"m{at}": {"kind": kind} for at in range(metrics)}
    given = {"arms": list(range(arms)), "reward": {"kind": kind}, "metrics": names}
    experiment = Experiment(Settings.model_validate(given))
    arm: Ints = rng.integers(arms, size=rows)
    decided = Decisions(
        arms=experiment.settings.listed,
        arm=arm,
        time=np.zeros(rows),
        probability=np.full(rows, 1 / arms),
        user=objects([f"user-{number}" for number in rng.integers(10**12, size=rows)]),
    )
    paid = rng.random((1 + metrics, rows)) < 0.03
    reward, *further = paid * rng.lognormal(0, kind == "numeric", paid.shape)
    chances = np.full((rows, arms), 1 / arms)
    settled = Settled(
        of=decided, reward=reward, metrics=dict(zip(names, further, strict=True)), chances=chances
    )
    events = Events(now=1, decided=decided, settled=settled)
    experiment.fold(events)
    tallies = [experiment.knowledge.model(each) for each in TALLIES]

    def fold() -> None:
        for tally in tallies:
            tally.fold(events, experiment.knowledge.arms, experiment.settings)

    folding, reading = _milliseconds(fold), _milliseconds(experiment.results)
    return f"{folding:.2f} ms | {len(codec.encode(tallies)) / 1000:.0f} kB | {reading:.1f} ms"


def _milliseconds(work: Any) -> float:
    times = []
    for _ in range(61):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * float(np.median(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=[*STUDIES, "speed"])
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--only", default="", help="Run the cases whose label holds this text.")
    options = parser.parse_args()
    if options.study == "speed":
        print("arms | metrics | rows | kind | fold | state | results")
        shapes = [(2, 0, 2000), (20, 0, 2000), (20, 0, 60_000), (50, 20, 2000)]
        for shape, kind in product(shapes, ["binary", "numeric"]):
            print(*shape, kind, speed(*shape, kind), sep=" | ")
        return
    for case in (case for case in STUDIES[options.study] if options.only in str(case)):
        if options.study == "learn":
            ours, even = (until_verdict(each, options.runs) for each in (case, replace(case, policy="fixed")))
            print(
                f"{case} | visitors {ours[0]:,.0f} of {even[0]:,.0f} ({ours[0] / even[0]:.2f})"
                f" | lost {ours[1]:,.0f} of {even[1]:,.0f} ({ours[1] / even[1]:.2f})"
                f" | right {ours[2]:.1%} and {even[2]:.1%}"
            )
        elif options.study == "revenue":
            # How many windows are still open at the verdict depends only on the pace of the simulation.
            visitors, _, right = until_verdict(case, options.runs)
            print(f"{case} | closed windows {visitors - WINDOW * case.visitors:,.0f} | right {right:.1%}")
        else:
            wrong, covered, alarmed = errors(case, options.runs)
            print(f"{case} | false winner {wrong:.2%} | covered {covered:.2%} | false warning {alarmed:.2%}")


if __name__ == "__main__":
    main()
