"""Puts an experiment's results together."""

from collections.abc import Mapping

from armwise_policies.analysis import notices
from armwise_policies.analysis.advice import advise
from armwise_policies.analysis.arm_results import arm_results
from armwise_policies.analysis.comparison import Comparison, Holdout
from armwise_policies.analysis.contrasts import Contrasts
from armwise_policies.analysis.reading import Reading
from armwise_policies.analysis.results import Counts, HoldoutResult, Results, Verdict
from armwise_policies.analysis.totals import REWARD_SUM, Totals
from armwise_policies.analysis.vitals import Vitals
from armwise_policies.knowledge import Knowledge, Model
from armwise_policies.settings import Settings

TALLIES: tuple[type[Model], ...] = (Comparison, Holdout, Vitals)
"""What every experiment keeps for its results, beside its totals."""


def report(knowledge: Knowledge, totals: Totals, settings: Settings, refused: Mapping[str, int]) -> Results:
    comparison, holdout = knowledge.model(Comparison), knowledge.model(Holdout)
    vitals = knowledge.model(Vitals)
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
    arms = arm_results(knowledge, totals, readings, settings)
    warnings += notices.about_the_leader(arms, verdict, settings)
    return Results(
        decisions=totals.decisions,
        rewards=totals.rewards,
        reward_sum=totals.overall()[REWARD_SUM],
        pending=totals.pending,
        control=settings.control_id,
        arms=arms,
        retired=_counts(*totals.retired()),
        holdout=_holdout(holdout, settings) if settings.holdout or holdout.decisions else None,
        states=settings.policy.states(knowledge, settings),
        verdict=verdict,
        warnings=warnings,
    )


def _readings(contrasts: Contrasts, arms: int, settings: Settings) -> dict[str, Reading]:
    return {name: Reading(contrasts, name, arms, settings) for name in ("", *settings.metrics)}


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


def _counts(decisions: float, rewards: float, reward_sum: float) -> Counts:
    return Counts(decisions=int(decisions), rewards=int(rewards), reward_sum=reward_sum)
