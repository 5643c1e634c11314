"""Plays a policy in a `World`: snapshot, share out the period's readers, fold what came of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from armwise_lab.errors import LabError, explain
from armwise_lab.simulate.case import Body, Case, Outcome, Request, policy
from armwise_lab.simulate.past_tests import read_past_tests
from armwise_lab.simulate.readers import Readers
from armwise_lab.simulate.score import Score
from armwise_lab.simulate.truth import Truth
from armwise_lab.simulate.world import World
from armwise_policies.arrays import Floats
from armwise_policies.experiment import Experiment
from armwise_policies.settings import Settings
from armwise_policies.snapshot import Ask

DEFAULT = policy("thompson")
TEXTBOOK = policy("thompson", posterior="beta")


@dataclass(kw_only=True)
class BanditCase(Case):
    world: World
    tests: Sequence[Floats] = ()
    """The rates of past tests, if the world takes its arms from them."""

    @classmethod
    def of(cls, given: dict[str, Any] | World, request: Request, **fields: Any) -> Self:
        """The case for a world, as the request changes it."""
        try:
            world = _as_requested(World.model_validate(given), request)
        except ValidationError as error:
            raise LabError(explain(error)) from None
        tests = read_past_tests(Path(world.arms.csv)) if world.arms.csv else ()
        data = f"Tests read: {len(tests):,}. Their arms: {sum(map(len, tests)):,}." if tests else None
        return cls(world=world, tests=tests, bayesian=not world.arms.means, data=data, **fields)

    def settings(self, body: Body) -> Settings:
        kind = "binary" if self.world.reward.kind == "binary" else "numeric"
        reward = {
            "kind": kind,
            "window_seconds": Readers.window_seconds(self.world),
            **body.get("reward", {}),
        }
        try:
            settings = Settings.model_validate({**body, "reward": reward})
        except ValidationError as error:
            raise LabError(explain(error)) from None
        if settings.policy.journey:
            raise LabError(f"{settings.policy.kind} is for journeys, and {self.name} has single decisions")
        known = self.world.arms.ids
        for name in sorted(getattr(settings.policy, "weights", {}).keys() - set(known)) if known else ():
            raise LabError(f"weights: {name!r} is not among the arms, which are {', '.join(known[:20])}")
        return settings

    def play(self, body: Body, run: int, world: np.random.Generator, rng: np.random.Generator) -> Outcome:
        return self.play_on(Experiment(self.settings(body)), Truth(self.world, self.tests, run, world), rng)

    def play_on(self, experiment: Experiment, truth: Truth, rng: np.random.Generator) -> Outcome:
        described = {arm.id: arm for arm in experiment.settings.listed}
        truth.arms[:] = [described.get(arm.id, arm) for arm in truth.arms]
        # Only models other than the rates wait for windows to close, and closing them takes time.
        settle = sum(not model.tally for model in experiment.knowledge.models.values()) > 1
        readers, score = Readers(self.world, truth.arms, settle, rng), Score(self.world)
        for start, end in self._periods():
            means = truth.advance(start, end - start)
            ask = Ask(truth.arms, truth.live[None], count=len(self.world.slots))
            probabilities = experiment.snapshot(rng).slot_probabilities(ask, rng)[0]
            shown = rng.multinomial((end - start) * self.world.traffic, probabilities)
            experiment.fold(readers.visit(shown, truth.live, means, truth.amounts, start, end))
            score.add(shown, means * truth.amounts)
            if self.world.stop_at_reward is not None and readers.earned > self.world.stop_at_reward:
                break
        return score.outcome()

    def _periods(self) -> Iterator[tuple[int, int]]:
        start = 0
        while start < self.world.periods:
            end = min(start + max(int(start * self.world.feedback.growth), 1), self.world.periods)
            yield start, end
            start = end


def _as_requested(world: World, request: Request) -> World:
    traffic = max(round(world.traffic * request.traffic), 1)
    changes: dict[str, Any] = {
        "traffic": traffic,
        "period_seconds": request.period_seconds or world.period_seconds,
    }
    if request.decisions:
        changes["periods"] = max(round(request.decisions / traffic), 1)
    if request.data:
        if world.arms.means:
            raise LabError("--data: this scenario lists its arms, so it takes none from a file")
        changes["arms"] = {"csv": str(request.data), "count": world.arms.count}
    return World.model_validate({**dict(world), **changes})
