"""The policies to be judged: a fixed arm, a uniform pick, or any served policy, which learns as it goes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
import orjson
from pydantic import ValidationError

from armwise_lab.errors import LabError, explain
from armwise_lab.evaluate.log import Log, Situations
from armwise_policies.arrays import Floats, Ints, objects
from armwise_policies.events import Decisions, Events, Rewarded, Settled
from armwise_policies.experiment import Experiment
from armwise_policies.policies import POLICIES
from armwise_policies.settings import Settings
from armwise_policies.snapshot import Ask


class Candidate(ABC):
    learns = False
    uses_context = False

    def __init__(self, name: str, log: Log) -> None:
        self.name, self.log = name, log

    @abstractmethod
    def probabilities(self, situations: Situations) -> Floats:
        """(situations or 1, slots or 1, k): each eligible arm's chance of each slot. All 0 for no answer."""

    def learn(self, rows: Ints, chances: Floats) -> None:  # noqa: B027
        """Take in rows that have been judged. `chances` are those that it gave to their arms."""


class Uniform(Candidate):
    def probabilities(self, situations: Situations) -> Floats:
        eligible = situations.entries.shape[1]
        return np.full((1, 1, eligible), 1 / eligible)


class Always(Candidate):
    """One arm, wherever it was eligible."""

    def __init__(self, arm_id: str, log: Log) -> None:
        super().__init__(f"arm {arm_id}", log)
        _check_known("--arm", [arm_id], log)
        self._is_arm = log.offers.bare == log.offers.ids.index(arm_id)

    def probabilities(self, situations: Situations) -> Floats:
        return self._is_arm[situations.entries][:, None].astype(np.float64)


class Learner(Candidate):
    """A policy of the service, started from nothing.

    It is shown a row with probability min(1, its own chance of that arm / the logged one), so it never
    learns more about an arm than its own choices would have taught it (Dudík, Erhan, Langford and Li 2012,
    with c = 1). Were it shown every row, a greedy policy would get the log's exploration for free.
    """

    learns = True

    def __init__(self, name: str, log: Log, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__(name, log)
        self.uses_context = settings.policy.uses_context
        if self.uses_context:
            log.check_contexts()
        self._rng = rng
        self._experiment = Experiment(settings)
        models = self._experiment.knowledge.models
        for tally in [name for name, model in models.items() if model.tally]:
            del models[tally]  # No report is asked for.
        self._snapshot = self._experiment.snapshot(rng)

    def probabilities(self, situations: Situations) -> Floats:
        offers = self.log.offers
        ask = Ask(
            arms=offers.arms,
            offers=offers.described[situations.entries],
            size=len(situations.examples),
            count=min(self.log.slots, situations.entries.shape[1]),
            contexts=self.log.contexts(situations.examples) if self.uses_context else None,
        )
        return self._snapshot.slot_probabilities(ask, self._rng)

    def learn(self, rows: Ints, chances: Floats) -> None:
        log = self.log
        now = float(log.time[rows[-1]])
        seen = self._rng.random(len(rows)) * log.probability[rows] < chances
        rows = rows[seen]
        if not len(rows):
            return
        decided = Decisions(
            arms=log.offers.arms,
            arm=log.offers.described[log.entry[rows]],
            time=log.time[rows],
            slot=log.slot[rows],
            probability=chances[seen],
            key=log.decision[rows],
            context=objects(log.contexts(rows)) if self.uses_context else None,
        )
        reward = log.reward[rows]
        rewarded = Rewarded(of=decided, value=reward, arrived=decided.time).where(reward != 0)
        settled = Settled(of=decided, reward=reward)
        self._experiment.fold(
            Events(now=now, decided=decided, rewarded=[rewarded] if reward.any() else [], settled=settled)
        )
        self._snapshot = self._experiment.snapshot(self._rng)


def candidate(spec: str, log: Log, half_life: float | None, rng: np.random.Generator) -> Candidate:
    """From `uniform`, a policy's kind, or the policy as JSON just as in an experiment's settings."""
    if spec == "uniform":
        return Uniform(spec, log)
    reward = {"kind": "binary" if log.binary else "numeric", "window_seconds": 1}
    try:
        settings = Settings.model_validate(
            {"policy": _options(spec), "reward": reward, "half_life_seconds": half_life}
        )
    except ValidationError as error:
        raise LabError(explain(error)) from None
    _check_known("--policy", getattr(settings.policy, "weights", ()), log)
    return Learner(spec, log, settings, rng)


def any_uses_context(specs: Iterable[str]) -> bool:
    return any(POLICIES[_options(spec)["kind"]].uses_context for spec in specs if spec != "uniform")


def _options(spec: str) -> dict[str, Any]:
    try:
        given = orjson.loads(spec) if spec.lstrip().startswith("{") else {"kind": spec}
    except orjson.JSONDecodeError as error:
        raise LabError(f"--policy: {spec!r} is not JSON ({error.msg})") from None
    kinds = [kind for kind, known in POLICIES.items() if not known.journey]
    if given.setdefault("kind", "thompson") not in kinds:
        raise LabError(f"--policy: {spec!r} is not one of uniform, {', '.join(kinds)}")
    return given


def _check_known(option: str, arm_ids: Iterable[str], log: Log) -> None:
    for arm_id in arm_ids:
        if arm_id not in log.offers.ids:
            raise LabError(
                f"{option}: the log has no arm {arm_id!r}. It has: {', '.join(log.offers.ids[:20])}"
            )
