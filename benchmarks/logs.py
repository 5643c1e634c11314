"""Simulated decision logs, whose true mean rewards are known."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import orjson
import polars as pl

from armwise_lab.evaluate.candidates import Candidate
from armwise_lab.evaluate.log import Log, Offers, Situations
from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats, Ints

_START = 1.7e9
_UPDATES = 50


@dataclass(frozen=True)
class World:
    rows: int = 10_000
    arms: int = 10
    rate: float = 0.05
    logger: str = "uniform"
    """`uniform`, `skewed` (fixed, with chances up to 100 to 1), or `thompson` with a floor of 0.0001."""
    revenue: float = 0.0
    """If not 0, a reward's size is log-normal with this σ and mean 1."""
    segments: int = 1

    def log(self, rng: np.random.Generator) -> tuple[Log, Floats]:
        """A log, and the true mean reward in each of its rows of each arm."""
        means = (self.rate * rng.lognormal(0, 0.5, (self.segments, self.arms))).clip(max=0.95)
        segment = rng.integers(self.segments, size=self.rows)
        arm, probability, reward = np.zeros(self.rows, np.int64), np.zeros(self.rows), np.zeros(self.rows)
        chances = rng.permutation(np.geomspace(1, 100 if self.logger == "skewed" else 1, self.arms))
        for rows in np.array_split(np.arange(self.rows), _UPDATES):
            if self.logger == "thompson":
                chances = self._thompson(arm[: rows[0]], reward[: rows[0]], rng)
            chances = chances / chances.sum()
            arm[rows] = rng.choice(self.arms, len(rows), p=chances)
            probability[rows] = chances[arm[rows]]
            reward[rows] = rng.random(len(rows)) < means[segment[rows], arm[rows]]
        reward *= rng.lognormal(-(self.revenue**2) / 2, self.revenue, self.rows)
        codes, zeros = np.arange(self.arms), np.zeros(self.rows, np.int64)
        offers = Offers([Arm(id=f"arm-{code}") for code in codes], codes, codes, np.array([self.arms]))
        context = pl.Series([f'{{"segment":"s{each}"}}' for each in range(self.segments)]).gather(segment)
        order = np.arange(self.rows)
        log = Log(offers, zeros, arm, zeros, probability, reward, _START + order, order, context)
        return log, means[segment]

    def _thompson(self, arm: Ints, reward: Floats, rng: np.random.Generator) -> Floats:
        shown, clicks = np.bincount(arm, minlength=self.arms), np.bincount(arm, reward, self.arms)
        best = rng.beta(1 + clicks, 1 + shown - clicks, (500, self.arms)).argmax(axis=1)
        return np.bincount(best, minlength=self.arms) / 500 + 1e-4


class Watched(Candidate):
    """A candidate whose true mean reward is added up as it answers."""

    def __init__(self, inner: Candidate, means: Floats) -> None:
        super().__init__(inner.name, inner.log)
        self.learn, self.uses_context = inner.learn, inner.uses_context  # type: ignore[method-assign]
        self._inner, self._means, self.truth = inner, means, 0.0

    def probabilities(self, situations: Situations) -> Floats:
        answer = self._inner.probabilities(situations)
        by_row = answer[situations.of_row % len(answer), 0]
        self.truth += float((by_row * self._means[situations.rows]).sum()) / len(self.log)
        return answer


def write_export(log: Log, path: Path, amounts: int = 0) -> None:
    """As `armwise export` writes it, with this many numeric features of pure noise beside the segment."""
    rng, ids = np.random.default_rng(0), log.offers.ids
    names = [f"feature_{each}" for each in range(amounts)]
    assert log.context is not None
    columns = (
        log.time.tolist(),
        log.place.tolist(),
        log.probability.tolist(),
        log.reward.tolist(),
        log.context,
    )
    with path.open("wb") as file:
        for row, (time, arm, probability, reward, context) in enumerate(zip(*columns, strict=True)):
            noise = dict(zip(names, rng.random(amounts).round(3).tolist(), strict=True))
            record = {
                "decision_id": f"{row:040}",
                "time": datetime.fromtimestamp(time, UTC),
                "revision": 1,
                "mode": "policy",
                "user_id": f"user-{row}",
                "context": orjson.loads(context) | noise,
                "arms": ids,
                "slot": 0,
                "arm": ids[arm],
                "probability": probability,
                "reward": reward,
                "metrics": {},
                "settled": True,
                "cursor": str(row),
            }
            file.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
