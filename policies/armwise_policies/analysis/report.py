"""Puts an experiment's results together."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from armwise_policies.analysis import notices
from armwise_policies.analysis.advice import advise
from armwise_policies.analysis.comparison import Comparison, Holdout
from armwise_policies.analysis.contrasts import Contrasts
from armwise_policies.analysis.reading import Reading
from armwise_policies.analysis.results import Counts, HoldoutResult, Results, Verdict
from armwise_policies.analysis.totals import REWARDS, Totals
from armwise_policies.analysis.vitals import Vitals
from armwise_policies.arms import Arm
from armwise_policies.knowledge import Knowledge, Model
from armwise_policies.models.rates import Rates
from armwise_policies.settings import Settings

TALLIES: tuple[type[Model], ...] = (Comparison, Holdout, Vitals)
"""What every experiment keeps for its results, beside its totals."""
_ARMS = TypeAdapter(list[Arm])


def report(knowledge: Knowledge, totals: Totals, settings: Settings, refused: Mapping[str, int]) -> Results:
    comparison, holdout, vitals = (
        knowledge.model(Comparison),
        knowledge.model(Holdout),
        knowledge.model(Vitals),
    )
    contrasts = comparison.arranged(settings)
    warnings = [
        *notices.about_rewards(totals, vitals, refused),
        *notices.about_shares(contrasts),
        *notices.about_shares(holdout.contrasts),
        *notices.about_settings(totals, settings),
    ]
    if obstacle := notices.obstacle(settings):
        readings, verdict = {}, Verdict(advice=obstacle.detail)
        warnings.append(obstacle)
    else:
        readings = _readings(contrasts, len(settings.compared), settings)
        verdict = advise(comparison.verdict(settings), readings[""], settings)
        warnings += notices.about_tails(readings, settings)
        warnings += notices.about_a_test(readings[""], vitals, verdict.state == "running", settings)
    return Results(
        **_counts(totals.overall().tolist()) | {"decisions": totals.decisions},
        pending=totals.decisions - totals.settled,
        control=settings.control_id,
        arms=_arms(knowledge, totals, readings, settings),
        retired=Counts(**_counts(totals.retired().tolist())),
        holdout=_holdout(holdout, settings) if settings.holdout or holdout.decisions else None,
        states=settings.policy.states(knowledge, settings),
        verdict=verdict,
        warnings=warnings,
    )


def _readings(contrasts: Contrasts, arms: int, settings: Settings) -> dict[str, Reading]:
    return {name: Reading(contrasts, name, arms, settings) for name in ("", *settings.metrics)}


def _arms(
    knowledge: Knowledge, totals: Totals, readings: Mapping[str, Reading], settings: Settings
) -> list[Any]:
    """Each `ArmResult` as a dict: there may be thousands, and pydantic is quickest given all at once."""
    listed = {arm.id for arm in settings.listed}
    unlisted = _ARMS.validate_python([{"id": each} for each in knowledge.arms.ids if each not in listed])
    if not (arms := [*settings.listed, *unlisted]):
        return []
    rows = knowledge.arms.find(arms)
    estimates = knowledge.model(Rates).belief(knowledge, settings).estimates(arms)
    results: list[dict[str, Any]] = [
        _counts(sums) | {"arm": arm.id, "mean": mean, "interval": (low, high), "probability_best": best}
        for arm, sums, mean, low, high, best in zip(
            arms, totals.of(rows).tolist(), *(column.tolist() for column in estimates), strict=True
        )
    ]
    if reward := readings.get(""):
        for arm, result in zip(settings.compared, results, strict=False):
            result |= {"settled_mean": reward.mean(arm), **_against_control(arm, reward)}
    for name in settings.metrics:
        sums = totals.of(rows, name)
        # Of thousands of arms that are not listed, most have nothing to say about a further outcome.
        for at in np.flatnonzero((np.arange(len(arms)) < len(listed)) | (sums[:, REWARDS] > 0)).tolist():
            metric = _metric(results[at], sums[at].tolist(), readings.get(name))
            results[at].setdefault("metrics", {})[name] = metric
    return results


def _metric(arm: Mapping[str, Any], sums: Sequence[float], reading: Reading | None) -> dict[str, Any]:
    _, rewards, reward_sum = sums
    so_far = reward_sum / arm["decisions"] if arm["decisions"] else None
    result: dict[str, Any] = {"rewards": int(rewards), "reward_sum": reward_sum, "mean": so_far}
    if reading:
        result |= _against_control(arm["arm"], reading)
        if (settled := reading.mean(arm["arm"])) and None not in settled.interval:
            result |= {"mean": settled.estimate, "interval": settled.interval}
    return result


def _against_control(arm: str, reading: Reading) -> dict[str, Any]:
    return {"lift": reading.lift(arm), "difference": reading.difference(arm)}


def _holdout(holdout: Holdout, settings: Settings) -> HoldoutResult:
    readings = _readings(holdout.arranged(settings), 2, settings)
    return HoldoutResult(
        decisions=holdout.decisions,
        rewards=holdout.rewards,
        reward_sum=holdout.reward_sum,
        **_against_control("policy", readings[""]),
        metric_lifts={name: readings[name].lift("policy") for name in settings.metrics},
    )


def _counts(sums: Sequence[float]) -> dict[str, Any]:
    return {"decisions": int(sums[0]), "rewards": int(sums[1]), "reward_sum": sums[2]}
