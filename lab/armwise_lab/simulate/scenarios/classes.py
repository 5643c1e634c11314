"""A classification set as a bandit: the arms are the classes, and the right one earns 1."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from armwise_lab.errors import LabError
from armwise_lab.simulate.case import Body, Case, Outcome, Request, policy
from armwise_policies.arms import Arm
from armwise_policies.arrays import Ints, Objects, objects
from armwise_policies.events import Decisions, Events, Rewarded
from armwise_policies.experiment import Experiment
from armwise_policies.fields import MAX_FEATURES, MAX_OFFERED_ARMS
from armwise_policies.settings import Settings
from armwise_policies.snapshot import Ask

_CLASS = ("class", "label", "target", "type", "y")
_ROWS, _BATCH = 8000, 100
_POLICIES = {kind: policy(kind) for kind in ("thompson", "contextual_thompson", "linucb")}

Examples = tuple[Objects, Ints]
"""Each row's context, and its class as a number."""


@dataclass(kw_only=True)
class ClassesCase(Case):
    examples: Examples
    request: Request
    measure: str = "mistakes"

    def play(self, body: Body, run: int, world: np.random.Generator, rng: np.random.Generator) -> Outcome:
        (contexts, classes), experiment = self.examples, Experiment(Settings.model_validate(body))
        if experiment.settings.policy.journey:
            raise LabError(f"{experiment.settings.policy.kind} is for journeys; classes has none")
        arms = [Arm(id=str(each)) for each in range(classes.max() + 1)]
        order = np.resize(world.permutation(len(classes)), self.request.decisions or min(len(classes), _ROWS))
        batch, period = max(round(_BATCH * self.request.traffic), 1), self.request.period_seconds or 60.0
        mistakes = []
        for number, rows in enumerate(np.split(order, range(batch, len(order), batch))):
            given = contexts[rows].tolist() if experiment.uses_context else None
            ask = Ask(arms, np.arange(len(arms))[None], len(rows), contexts=given)
            arm = experiment.snapshot(rng).decide(ask, rng).arm[:, 0]
            time = np.full(len(rows), number * period)
            decided = Decisions(arms=arms, arm=arm, time=time, context=contexts[rows])
            right = decided.where(arm == classes[rows])
            rewarded = Rewarded(of=right, value=np.ones(len(right.arm)), arrived=right.time + period / 2)
            experiment.fold(Events(now=(number + 1) * period, decided=decided, rewarded=[rewarded]))
            mistakes.append(arm != classes[rows])
        return Outcome(decisions=len(order), curve=np.concatenate(mistakes).cumsum(dtype=np.float64))


def _read(path: Path) -> tuple[Examples, str]:
    from armwise_lab.tables.csv_file import read_csv  # Polars would slow the start of every process.

    table = read_csv(path, expected=_CLASS)
    name = table.find(*_CLASS) or table.columns[-1]
    names, classes = np.unique(table.text(name).to_numpy(), return_inverse=True)
    if not 2 <= len(names) <= min(MAX_OFFERED_ARMS, len(table) / 2):
        raise LabError(
            f"{path}: column {name!r} has {len(names):,} different values in {len(table):,} rows, "
            'so it cannot hold the classes; name the column that does "class"'
        )
    if len(table.columns) > MAX_FEATURES + 1:
        raise LabError(f"{path}: a context has at most {MAX_FEATURES:,} features; drop some columns")
    features = table.features(each for each in table.columns if each != name)
    amounts = [each.name for each in features if each.dtype.is_float()]
    categories = [each for each in features.columns if each not in amounts]
    data = (
        f"Classes: {len(names):,}, in {name!r}. Amounts: {_some(amounts)}. Categories: {_some(categories)}."
    )
    return (objects(features.to_dicts() or [{}] * len(table)), classes), data


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + f" and {len(names) - 8:,} more" * (len(names) > 8) or "none"


def _examples(values: Any, classes: Ints) -> Examples:
    return objects(
        [{f"feature {i}": value for i, value in enumerate(row)} for row in values.tolist()]
    ), classes


def _clusters(rng: np.random.Generator) -> Examples:
    """Ten overlapping clouds in 16 dimensions, on scales from a thousandth to a thousand."""
    classes = rng.integers(10, size=_ROWS)
    points = rng.normal(size=(10, 16))[classes] + rng.normal(size=(_ROWS, 16))
    return _examples(points * 10 ** rng.uniform(-3, 3, 16), classes)


def _categories(rng: np.random.Generator) -> Examples:
    """Four classes, decided by 6 of 30 categories."""
    codes, votes = rng.integers(4, size=(_ROWS, 30)), rng.normal(size=(6, 4, 4))
    return _examples(codes.astype(str), votes[np.arange(6), codes[:, :6]].sum(axis=1).argmax(axis=1))


def _thresholds(rng: np.random.Generator) -> Examples:
    """Five classes of unequal size, cut from 3 of 12 heavy-tailed amounts by rules."""
    amounts = rng.lognormal(0, 2, (_ROWS, 12))
    first, second, third = amounts.T[:3]
    return _examples(amounts, np.select([first > 20, second < 0.2, third > 4, third < 0.5], [1, 2, 3, 4]))


_MADE_UP: dict[str, Callable[[np.random.Generator], Examples]] = {
    "clusters": _clusters,
    "categories": _categories,
    "thresholds": _thresholds,
}


def classes(request: Request) -> list[Case]:
    """Guess each row's class from its raw features; --data takes a CSV with a "class" column, or it last."""
    if request.data:
        examples, data = _read(request.data)
        sets = {request.data.stem: examples}
    else:
        sets, data = {name: make(np.random.default_rng(0)) for name, make in _MADE_UP.items()}, None
    return [
        ClassesCase(name=name, runs=3, policies=_POLICIES, examples=examples, request=request, data=data)
        for name, examples in sets.items()
    ]


SCENARIOS = {"classes": classes}
