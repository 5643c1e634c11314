"""What a journey costs the service: `python -m benchmarks.journeys`. All times are CPU time.

The worlds are random and as dense as they can be: any arm may be served in any state and lead to any other.
"""

import time
from collections.abc import Callable
from statistics import median

import numpy as np

from armwise_policies import codec
from armwise_policies.arms import Arm
from armwise_policies.arrays import objects
from armwise_policies.events import Decisions, Events, Rewarded, Stepped
from armwise_policies.experiment import Experiment
from armwise_policies.models.journeys.transitions import Transitions
from armwise_policies.policies import journeys
from armwise_policies.settings import Settings
from armwise_policies.snapshot import Ask

ROWS, ASKED, OFFERED = 1_000, 32, 20


class Traffic:
    def __init__(self, states: int, arms: int) -> None:
        self.rng = np.random.default_rng(0)
        self.states = objects([f"state {each}" for each in range(states)])
        self.arms = [Arm(id=f"arm {each}") for each in range(arms)]
        self.now, self.keys = 0.0, 0

    def events(self, rows: int) -> Events:
        """Decisions in journeys of four steps, one in ten of them rewarded."""
        self.now, self.keys = self.now + 0.05, self.keys + rows
        decided = Decisions(
            arms=self.arms,
            arm=self.rng.integers(len(self.arms), size=rows),
            time=np.full(rows, self.now),
            key=np.arange(self.keys - rows, self.keys),
            state=self.rng.choice(self.states, rows),
        )
        decided.row = decided.arm
        going = np.flatnonzero(np.arange(rows) % 4 < 3)
        later, paid = decided.where(going + 1), decided.where(self.rng.random(rows) < 0.1)
        next_arm = objects([self.arms[arm].id for arm in later.arm])
        return Events(
            now=self.now,
            decided=decided,
            rewarded=[Rewarded(of=paid, value=np.ones(len(paid.arm)), arrived=paid.time)],
            stepped=Stepped(
                of=decided.where(going), next_state=later.state, next_arm=next_arm, next_key=later.key
            ),
        )


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return median(times)


def measure(kind: str, states: int, arms: int) -> str:
    traffic, experiment = Traffic(states, arms), Experiment(Settings(policy={"kind": kind}))
    for _ in range(6):
        experiment.fold(traffic.events(60_000))
    knowledge, rng = experiment.knowledge, traffic.rng
    model, batches = knowledge.model(Transitions), [traffic.events(ROWS) for _ in range(5)]
    fold = seconds(lambda: model.fold(batches.pop(0), knowledge.arms, experiment.settings))
    plan = seconds(lambda: experiment.snapshot(rng))
    snapshot = experiment.snapshot(rng)
    ask = Ask(
        traffic.arms, np.arange(OFFERED)[None], ASKED, states=rng.choice(traffic.states, ASKED).tolist()
    )
    decide = seconds(lambda: [snapshot.decide(ask, rng) for _ in range(100)]) / (100 * ASKED)
    size = len(codec.encode(model))
    figures = f"{fold * 1e3:.1f} | {plan * 1e3:.1f} | {decide * 1e6:.1f} | {size / 1e6:.1f}"
    return f"| `{kind}` | {states:,} × {arms:,} | {figures} |"


def main() -> None:
    print("| Policy | States × arms | Fold of 1,000, ms | Snapshot, ms | Decision, µs | Stored, MB |")
    for states, arms in ((50, 20), (1_000, 1_000)):
        for policy in journeys.POLICIES:
            print(measure(policy.model_fields["kind"].default, states, arms), flush=True)


if __name__ == "__main__":
    main()
