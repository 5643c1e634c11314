"""The contract of a scenario: a function from a `Request` to the cases that policies are compared on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from armwise_policies.arrays import Floats

Body = Mapping[str, Any]
"""Settings as PUT /experiments/{name} takes them, such as {"policy": {"kind": "ucb"}}."""


def policy(kind: str, **options: Any) -> Body:
    return {"policy": {"kind": kind, **options}}


@dataclass(frozen=True)
class Request:
    """What the user may change about any scenario."""

    data: Path | None = None
    """A file to take the arms or rows from, in place of made-up ones."""
    decisions: int | None = None
    """The length of a run."""
    traffic: float = 1.0
    """Multiplies the decisions in each period."""
    period_seconds: float | None = None


@dataclass
class Outcome:
    """What one policy did in one run."""

    decisions: int
    curve: Floats
    """The case's `measure` so far, at evenly spaced decisions up to the last. Any length."""
    mistakes: float | None = None
    """Decisions that were worse than the best by more than ε."""
    shares: Floats | None = None
    """The share of pulls of the best arm, the second best, and so on."""
    bound: float | None = None
    """The Lai–Robbins bound on regret."""
    figures: dict[str, float] = field(default_factory=dict)
    """Anything else worth a column. The mean over runs is shown."""


@dataclass(kw_only=True)
class Case(ABC):
    """One table of a scenario. It is pickled for the worker processes."""

    name: str
    runs: int
    """By default: few enough for the whole scenario to finish within a minute on two cores."""
    policies: Mapping[str, Body]
    """By label. The others are stated as a share of the first."""
    measure: str = "regret"
    """What the curves add up. Less is better, except for "reward"."""
    bayesian: bool = False
    """Whether each run draws its arms from a prior, which makes the mean regret the Bayesian regret."""
    data: str | None = None
    """How the user's file was read, so that they can see if it was misread."""

    @abstractmethod
    def play(self, body: Body, run: int, world: np.random.Generator, rng: np.random.Generator) -> Outcome:
        """One run. Draw the environment from `world` alone, so that every policy meets the same one."""


Scenario = Callable[[Request], Sequence[Case]]
"""The first line of its docstring describes it to users."""
