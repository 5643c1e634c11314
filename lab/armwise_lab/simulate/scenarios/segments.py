"""The front page again, now with readers who have features and articles that have topics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwise_lab.simulate.bandit import DEFAULT, BanditCase
from armwise_lab.simulate.case import Body, Case, Outcome, Request
from armwise_lab.simulate.readers import Readers
from armwise_lab.simulate.scenarios.news import CONDITIONS, front_page
from armwise_lab.simulate.score import Score
from armwise_lab.simulate.truth import Truth
from armwise_policies.arms import Arm
from armwise_policies.arrays import Bools, Floats, Ints, Objects, objects
from armwise_policies.experiment import Experiment
from armwise_policies.snapshot import Ask

CONTEXTUAL: Body = {"policy": {"kind": "contextual_thompson"}}
_PROFILES = 20_000
"""How many different readers there are where they have noise."""
_WITHIN_A_TOPIC = 0.3


class Tastes(Truth):
    """Each segment has its own rate for each arm. With topics, an arm's rates are near those of its topic."""

    def __init__(self, case: "SegmentCase", run: int, rng: np.random.Generator) -> None:
        super().__init__(case.world, case.tests, run, rng)
        self._topics = self._draw(case.topics * case.segments).reshape(case.topics, case.segments)
        self._rates = np.empty((case.segments, len(self.live)))
        self._draw_rates(np.arange(len(self.live)))
        if listed := case.world.arms.means:
            self._rates[:] = [np.roll(listed, segment) for segment in range(case.segments)]

    def by_segment(self, period: int, periods: int) -> Floats:
        """(segments, live arms), as `advance` gives them for one."""
        swing = self.advance(period, periods) / np.maximum(self._base, 1e-12)
        return np.minimum(self._rates * swing.max(), 1)

    def _replace(self, leaving: Bools) -> None:
        super()._replace(leaving)
        self._draw_rates(np.flatnonzero(leaving))

    def _draw_rates(self, places: Ints) -> None:
        for place, code in zip(places, self.live[places], strict=True):
            if len(self._topics):
                topic = self._rng.integers(len(self._topics))
                self._rates[:, place] = self._topics[topic] * self._rng.lognormal(0, _WITHIN_A_TOPIC)
                self.arms[code] = Arm(id=self.arms[code].id, features={"topic": f"topic {topic}"})
            else:
                self._rates[:, place] = self._draw(len(self._rates))


@dataclass(kw_only=True)
class SegmentCase(BanditCase):
    segments: int = 1
    noise: int = 0
    """How many features of a reader mean nothing. Every other one is a number."""
    topics: int = 0

    def play(self, body: Body, run: int, world: np.random.Generator, rng: np.random.Generator) -> Outcome:
        experiment, tastes, profiles = (
            Experiment(self.settings(body)),
            Tastes(self, run, world),
            self._profiles(rng),
        )
        readers = Readers(self.world, tastes.arms, experiment.uses_context, rng)
        scores = [Score(self.world) for _ in range(self.segments)]
        for start, end in self._periods():
            means = tastes.by_segment(start, end - start)
            who, visits = self._visitors((end - start) * self.world.traffic, len(profiles), rng)
            contexts = profiles[who].tolist() if experiment.uses_context else None
            ask = Ask(tastes.arms, tastes.live[None], len(who), len(self.world.slots), contexts)
            shown = rng.multinomial(visits[:, None], experiment.snapshot(rng).slot_probabilities(ask, rng))
            # To `Readers`, each pair of a profile and an arm is an arm.
            pairs, chances = (
                (tastes.live * len(profiles) + who[:, None]).ravel(),
                means[who % self.segments].ravel(),
            )
            events = readers.visit(
                shown.swapaxes(0, 1).reshape(ask.count, -1), pairs, chances, np.ones(len(pairs)), start, end
            )
            for decisions in events.decisions():
                decisions.arm, profile = np.divmod(decisions.arm, len(profiles))
                decisions.context = profiles[profile]
            experiment.fold(events)
            for segment, score in enumerate(scores):
                score.add(shown[who % self.segments == segment].sum(axis=0), means[segment])
        return _together([score.outcome() for score in scores])

    def _profiles(self, rng: np.random.Generator) -> Objects:
        """Contexts. Number i is of segment i mod `segments`."""
        size = _PROFILES if self.noise else self.segments
        columns: dict[str, list[Any]] = {}
        if self.segments > 1:
            columns["segment"] = [f"segment {each % self.segments}" for each in range(size)]
        for each in range(self.noise):
            values = rng.normal(size=size) if each % 2 else rng.choice(list("abcd"), size)
            columns[f"noise {each}"] = values.tolist()
        return objects([{name: values[each] for name, values in columns.items()} for each in range(size)])

    def _visitors(self, total: int, profiles: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
        if profiles > total:
            return np.unique(rng.integers(profiles, size=total), return_counts=True)
        return np.arange(profiles), (total + rng.permutation(profiles)) // profiles


def _together(outcomes: Sequence[Outcome]) -> Outcome:
    """The sum over segments. A run is locked if any segment is."""
    points = min(len(each.curve) for each in outcomes)
    return Outcome(
        decisions=sum(each.decisions for each in outcomes),
        curve=np.sum([each.curve[len(each.curve) - points :] for each in outcomes], axis=0),
        figures={name: max(each.figures[name] for each in outcomes) for name in outcomes[0].figures},
    )


def _case(request: Request, name: str, world: dict[str, Any], runs: int = 1, **readers: int) -> Case:
    policies = {"thompson": DEFAULT, "contextual_thompson": CONTEXTUAL}
    return SegmentCase.of(world, request, name=name, runs=runs, policies=policies, **readers)


def segments(request: Request) -> list[Case]:
    """The front page with four segments of readers who differ in taste; also with topics, slots, revenue."""
    return [
        *(_case(request, name, front_page(name), 2, segments=4) for name in CONDITIONS),
        _case(request, "with-noise", front_page(), segments=4, noise=9),
        _case(request, "topics", front_page(), segments=4, topics=5),
        _case(request, "slots", front_page() | {"slots": [1, 0.4, 0.15]}, segments=4),
        _case(request, "revenue", front_page() | {"reward": {"kind": "revenue"}}, segments=4),
    ]


def noise(request: Request) -> list[Case]:
    """The front page with ten features of each reader that mean nothing: what does context cost?"""
    return [_case(request, name, front_page(name), noise=10) for name in CONDITIONS]


def segments_long_run(request: Request) -> list[Case]:
    """Four segments with different best arms, for ten million decisions: does any lock onto a wrong one?"""
    world = {"periods": 100_000, "traffic": 100, "feedback": {"growth": 0.01}}
    means = {"high-rates": [0.5] + [0.48] * 9, "low-rates": [0.013] + [0.01] * 9}
    return [
        _case(request, name, world | {"arms": {"means": each}}, 10, segments=4)
        for name, each in means.items()
    ]


SCENARIOS = {"segments": segments, "noise": noise, "segments-long-run": segments_long_run}
