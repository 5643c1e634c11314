"""Decisions in several steps: two tests of exploration from the literature, and a sales funnel."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import ValidationError

from armwise_lab.errors import LabError, explain
from armwise_lab.simulate.bandit import DEFAULT
from armwise_lab.simulate.case import Body, Case, Outcome, Request, policy
from armwise_lab.simulate.journeys import worlds
from armwise_lab.simulate.journeys.walk import walk
from armwise_policies.experiment import Experiment
from armwise_policies.policies import POLICIES
from armwise_policies.settings import Settings

_TOLERANCE = 0.005
"""The ε of PAC mistakes, as a share of the largest reward."""


@dataclass(kw_only=True)
class JourneyCase(Case):
    world: worlds.World

    def play(self, body: Body, run: int, world: np.random.Generator, rng: np.random.Generator) -> Outcome:
        walked = walk(self.world, Experiment(self._settings(body)), world, rng)
        return Outcome(
            decisions=len(walked.pair),
            curve=self.world.regrets[walked.step, walked.pair].cumsum(),
            mistakes=(self.world.gaps[walked.pair] > _TOLERANCE * self.world.max_reward).sum(),
            figures={"reward": walked.reward.sum()},
        )

    def _settings(self, body: Body) -> Settings:
        """A journey policy is told the discount and the largest reward, unless it brings its own."""
        world, options = self.world, body["policy"]
        if POLICIES[options.get("kind") or "thompson"].journey:
            options = {"discount": world.discount, "max_reward": world.max_reward, **options}
        reward = {"kind": "binary" if world.max_reward == 1 else "numeric", "window_seconds": world.window}
        try:
            return Settings.model_validate({"policy": options, "reward": reward})
        except ValidationError as error:
            raise LabError(explain(error)) from None


def six_arms(request: Request) -> list[Case]:
    """One long journey among six rooms, of which the best is by far the hardest to enter."""
    return _cases("six-arms", worlds.six_arms(), request, _contenders(bonus=0.8, visits=6))


def river_swim(request: Request) -> list[Case]:
    """One long journey in a river, with a little reward downstream and much against the current."""
    return _cases("river-swim", worlds.river_swim(), request, _contenders(bonus=0.4, visits=16))


def funnel(request: Request) -> list[Case]:
    """5,000 journeys of three steps with late rewards, whose best first step pays nothing at once."""
    kinds = {kind: policy(kind) for kind, known in POLICIES.items() if known.journey}
    return _cases("funnel", worlds.funnel(), request, {"bandit per step": DEFAULT, **kinds})


def _contenders(bonus: float, visits: int) -> dict[str, Body]:
    """MBIE-EB and R-max get the values that a published reproduction uses for the world."""
    return {
        "psrl": policy("psrl"),
        f"mbie_eb {bonus}": policy("mbie_eb", bonus=bonus),
        f"rmax {visits}": policy("rmax", visits=visits),
        **{kind: policy(kind) for kind in ("q_learning", "sarsa", "monte_carlo")},
    }


def _cases(name: str, world: worlds.World, request: Request, policies: dict[str, Body]) -> list[Case]:
    if request != Request(decisions=request.decisions):
        raise LabError(f"{name} has a fixed world: of its options, only --decisions can be changed")
    if request.decisions and world.journeys == 1:
        world = replace(world, steps=request.decisions)
    elif request.decisions:
        world = replace(world, journeys=max(request.decisions // world.steps, 1))
    return [JourneyCase(name=name, runs=10, policies=policies, world=world)]


SCENARIOS = {"six-arms": six_arms, "river-swim": river_swim, "funnel": funnel}
