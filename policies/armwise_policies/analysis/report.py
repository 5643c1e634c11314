"""Puts an experiment's results together."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from armwise_policies.analysis import notices
from armwise_policies.analysis.advice import advise
from armwise_policies.analysis.comparison import Comparison, Holdout
from armwise_policies.analysis.contrasts import Contrasts
from armwise_policies.analysis.reading import Reading
from armwise_policies.analysis.results import ArmResult, Counts, HoldoutResult, MetricResult, Results, Verdict
from armwise_policies.analysis.totals import REWARDS, Totals
from armwise_policies.analysis.vitals import Vitals
from armwise_policies.arms import Arm
from armwise_policies.knowledge import Knowledge, Model
from armwise_policies.models.rates import Rates
from armwise_policies.settings import Settings

TALLIES: tuple[type[Model], ...] = (Comparison, Holdout, Vitals)
"""What every experiment keeps for its results, beside its totals."""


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
) -> list[ArmResult]:
    listed = {arm.id for arm in settings.listed}
    arms = [*settings.listed, *(Arm(id=arm_id) for arm_id in knowledge.arms.ids if arm_id not in listed)]
    if not arms:
        return []
    rows = knowledge.arms.find(arms)
    estimates = knowledge.model(Rates).belief(knowledge, settings).estimates(arms)
    results = [
        ArmResult(arm=arm.id, **_counts(sums), mean=mean, interval=(low, high), probability_best=best)
        for arm, sums, mean, low, high, best in zip(
            arms, totals.of(rows).tolist(), *(column.tolist() for column in estimates), strict=True
        )
    ]
    if reward := readings.get(""):
        for result in results[: len(listed)]:
            result.settled_mean = reward.mean(result.arm)
            result.lift, result.difference = reward.lift(result.arm), reward.difference(result.arm)
    for name in settings.metrics:
        sums = totals.of(rows, name)
        # Of thousands of arms that are not listed, most have nothing to say about a further outcome.
        for at in np.flatnonzero((np.arange(len(arms)) < len(listed)) | (sums[:, REWARDS] > 0)).tolist():
            results[at].metrics[name] = _metric(results[at], sums[at].tolist(), readings.get(name))
    return results


def _metric(arm: ArmResult, sums: Sequence[float], reading: Reading | None) -> MetricResult:
    _, rewards, reward_sum = sums
    known: dict[str, Any] = {"mean": reward_sum / arm.decisions if arm.decisions else None}
    if reading:
        known |= {"lift": reading.lift(arm.arm), "difference": reading.difference(arm.arm)}
        if (settled := reading.mean(arm.arm)) and None not in settled.interval:
            known |= {"mean": settled.estimate, "interval": settled.interval}
    return MetricResult(rewards=int(rewards), reward_sum=reward_sum, **known)


def _holdout(holdout: Holdout, settings: Settings) -> HoldoutResult:
    readings = _readings(holdout.arranged(settings), 2, settings)
    return HoldoutResult(
        decisions=holdout.decisions,
        rewards=holdout.rewards,
        reward_sum=holdout.reward_sum,
        lift=readings[""].lift("policy"),
        difference=readings[""].difference("policy"),
        metric_lifts={name: readings[name].lift("policy") for name in settings.metrics},
    )


def _counts(sums: Sequence[float]) -> dict[str, Any]:
    return {"decisions": int(sums[0]), "rewards": int(sums[1]), "reward_sum": sums[2]}
