"""Judge candidates on a log, and say so where the log cannot support an estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from armwise_lab.evaluate.candidates import Always, Candidate, candidate
from armwise_lab.evaluate.estimators import Estimate, Sample, extreme_rewards
from armwise_lab.evaluate.log import Log
from armwise_lab.evaluate.walk import Answers, walk
from armwise_policies.arrays import Floats

FEWEST_EFFECTIVE_ROWS = 30
_FEW_ARMS = 10
_ROUNDING = 0.01
"""How far logged probabilities may be off on average without remark."""
_MOST_UNSEEN = 0.2
_TOO_FEW = (
    "The log has too few of the choices that it would make: they are worth {:.0f} rows, and {} are needed."
)


@dataclass
class Judgement:
    policy: str
    rows: int
    """Those in which the policy had an answer: for a fixed arm, where it was eligible."""
    effective_sample_size: float
    mean_weight: float
    unsupported: str | None = None
    """Why there are no estimates."""
    warning: str | None = None
    """Why the intervals have been widened."""
    replay_rows: int = 0
    estimates: dict[str, Estimate] = field(default_factory=dict)


@dataclass
class Report:
    rows: int
    arms: int
    logged: Estimate
    """The mean reward of the policy that wrote the log."""
    policies: list[Judgement]
    notes: list[str]


def evaluate(
    log: Log,
    policies: Sequence[str] = (),
    arms: Sequence[str] = (),
    *,
    half_life: float | None = None,
    batch: int | None = None,
    seed: int = 0,
) -> Report:
    """With none named: `uniform`, `thompson`, and each arm if they are few."""
    if not policies and not arms:
        policies, arms = ("uniform", "thompson"), log.offers.ids * (len(log.offers.ids) <= _FEW_ARMS)
    # Each has its own generator, so that its figures do not depend on what it is listed with.
    candidates = [candidate(spec, log, half_life, np.random.default_rng([seed, 1])) for spec in policies]
    candidates += [Always(arm_id, log) for arm_id in arms]
    return judge(log, candidates, batch, seed)


def judge(log: Log, candidates: Sequence[Candidate], batch: int | None = None, seed: int = 0) -> Report:
    answers, predicted = walk(log, candidates, batch)
    logged = Sample(np.ones(len(log)), log.reward, log.decision, extreme_rewards(log.reward))
    judgements = [
        _judge(each, answer, predicted, logged, np.random.default_rng([seed, 2]))
        for each, answer in zip(candidates, answers, strict=True)
    ]
    return Report(
        len(log), len(log.offers.ids), _bounded(logged.ips(), log), judgements, _notes(log, candidates)
    )


def _judge(
    candidate: Candidate, answers: Answers, predicted: Floats, logged: Sample, rng: np.random.Generator
) -> Judgement:
    log = candidate.log
    rows = ~np.isnan(answers.chance)
    weight = (answers.chance / log.probability)[rows]
    sample = replace(logged, weight=weight, reward=log.reward[rows], decision=log.decision[rows])
    judgement = Judgement(candidate.name, len(weight), sample.effective_size, float(weight.mean()))
    if sample.effective_size < FEWEST_EFFECTIVE_ROWS:
        return replace(judgement, unsupported=_TOO_FEW.format(sample.effective_size, FEWEST_EFFECTIVE_ROWS))
    unseen, doubt = _mismatch(sample)
    if unseen > _MOST_UNSEEN:
        return replace(judgement, unsupported=doubt)
    estimates = {
        "ips": sample.ips(),
        "self_normalised": sample.self_normalised(),
        "doubly_robust": sample.doubly_robust(predicted[rows], answers.predicted[rows]),
    }
    matched = sample.matched(rng)
    if matched.effective_size >= FEWEST_EFFECTIVE_ROWS:
        estimates["replay"] = matched.ips()
    estimates = {
        name: _bounded(sample.widened(estimate, unseen), log) for name, estimate in estimates.items()
    }
    return replace(judgement, warning=doubt, replay_rows=len(matched.reward), estimates=estimates)


def _mismatch(sample: Sample) -> tuple[float, str | None]:
    """How far the mean weight is from 1, if that is beyond chance, and what it means.

    Weights average 1 if the logged probabilities are true and every choice of the candidate had a chance.
    """
    ones = np.ones_like(sample.reward)
    mean = replace(sample, reward=ones, extremes=extreme_rewards(ones), alpha=0.001).ips()
    if mean.interval[1] < 1 - _ROUNDING:
        return 1 - mean.estimate, (
            f"About {1 - mean.estimate:.0%} of its choices had next to no chance in the log,"
            " or the logged probabilities are too high."
        )
    if mean.interval[0] > 1 + _ROUNDING:
        return mean.estimate - 1, (
            f"Its weights average {mean.estimate:.2f} and not 1: the logged probabilities are too low,"
            " or the log does not say which arms were eligible in each row."
        )
    return 0.0, None


def _bounded(estimate: Estimate, log: Log) -> Estimate:
    """With the interval cut to the values that a mean reward can take."""
    low, high = np.clip(
        estimate.interval, 0 if log.reward.min() >= 0 else -np.inf, 1 if log.binary else np.inf
    )
    return replace(estimate, interval=(float(low), float(high)))


def _notes(log: Log, candidates: Sequence[Candidate]) -> list[str]:
    notes = []
    if log.slots > 1:
        notes.append(
            f"The log has {log.slots} slots. Figures are for one arm shown, averaged over the slots."
        )
    if log.context is None and any(each.uses_context for each in candidates):
        notes.append("The log has no context. Name the columns that hold features with --context-column.")
    return notes
