"""Warnings: what looks broken, and why there is no verdict. docs/verdicts.md lists their codes."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from armwise_policies.analysis.advice import named
from armwise_policies.analysis.boundary import critical_square
from armwise_policies.analysis.contrasts import Contrasts
from armwise_policies.analysis.reading import Reading
from armwise_policies.analysis.results import ArmResult, Notice, Verdict
from armwise_policies.analysis.tail import FEW_CARRIERS
from armwise_policies.analysis.totals import REWARDS, SHOWN, Totals
from armwise_policies.analysis.vitals import Vitals
from armwise_policies.fields import MAX_COMPARED_ARMS
from armwise_policies.goals import could_learn_sooner, seeks_verdict
from armwise_policies.rules import VerdictOptions
from armwise_policies.settings import Settings

_REFUSALS = {
    "expired": "came after their window had closed. Raise reward.window_seconds, or send them sooner",
    "unknown": "named no decision or user on record. Send the decision_id exactly as /choose returned it",
}
_FALSE_ALARMS = 1e-3
"""The chance that sound traffic ever sets off `share_mismatch`."""


def obstacle(settings: Settings) -> Notice | None:
    """Why these settings allow no lifts and no verdict, if they do not."""
    if settings.policy.journey:
        why = "a journey's arms are worth something else in each state. See states instead"
    elif len(settings.listed) > MAX_COMPARED_ARMS:
        why = f"{len(settings.listed)} arms are listed. List at most {MAX_COMPARED_ARMS} to compare them"
    elif len(settings.listed) < 2:
        why = "they need listed arms. List two or more under arms in the settings to compare them"
    elif not (settings.policy.gives_every_arm_a_chance or seeks_verdict(settings)):
        why = (
            f"the policy {settings.policy.kind!r}, as it is set, does not give every arm a chance. "
            "Use one that does, such as 'thompson' or an even 'fixed' split"
        )
    else:
        return None
    return Notice(code="no_verdict", detail=f"There are no lifts and no verdict: {why}.")


def about_rewards(totals: Totals, vitals: Vitals, refused: Mapping[str, int]) -> Iterator[Notice]:
    shown, rewards = totals.overall()[[SHOWN, REWARDS]]
    if not rewards and (totals.settled >= 100 or totals.decisions >= 1000):
        yield Notice(
            code="no_rewards",
            detail=f"No rewards have arrived for {totals.decisions:,} decisions. Check the calls to /reward.",
        )
    # At the usual rate, a run that should have held 20 rewards is empty once in 5·10⁸ times.
    elif rewards and (due := vitals.unrewarded * min(rewards / max(shown - vitals.unrewarded, 1), 1)) >= 20:
        yield Notice(
            code="no_rewards",
            detail=f"No rewards have arrived while the last {vitals.unrewarded:,} windows closed, "
            f"where about {due:,.0f} were due. Check the calls to /reward.",
        )
    accepted = sum(totals.overall(name)[REWARDS] for name in totals.by_outcome)
    for outcome, what in _REFUSALS.items():
        count = refused.get(outcome, 0)
        if count >= 5 and count >= 0.05 * (accepted + count):
            yield Notice(
                code=f"{outcome}_rewards",
                detail=f"{count:,} rewards were {outcome}, against {accepted:,.0f} accepted: they {what}.",
            )


def about_settings(totals: Totals, settings: Settings) -> Iterator[Notice]:
    if totals.with_context and not settings.policy.uses_context:
        yield Notice(
            code="context_ignored",
            detail=f"{totals.with_context:,} decisions came with a context, which is logged but which the "
            f"policy {settings.policy.kind!r} ignores. Use 'contextual_thompson' to learn from it.",
        )


def about_shares(contrasts: Contrasts) -> Iterator[Notice]:
    served, expected = contrasts.shares
    # Σq is a little above the variance Σq(1 − q), and the 1 keeps single draws of rare arms from counting.
    variance = np.maximum(served, expected) + 1
    excess = (served - expected) ** 2 / variance
    excess /= critical_square(variance, _FALSE_ALARMS / max(len(served), 1))
    if (excess > 1).any():
        worst = excess.argmax()
        yield Notice(
            code="share_mismatch",
            detail=f"{contrasts.ids[worst]!r} was served about {served[worst]:,.0f} times, but the logged "
            f"probabilities add up to {expected[worst]:,.0f}. Decisions are being lost or overruled, "
            "so do not trust the lifts until the cause is found.",
        )


def about_tails(readings: Mapping[str, Reading], settings: Settings) -> Iterator[Notice]:
    for name, reading in readings.items():
        metric, tail = settings.metrics[name] if name else settings.reward, reading.tail
        # Amounts of one size would leave about as many carriers as there are rewards.
        carriers = tail.carriers()
        if metric.kind == "numeric" and carriers < min(FEW_CARRIERS, tail.rewarded / 20):
            field = f"metrics.{name}" if name else "reward"
            yield Notice(
                code="heavy_tail",
                detail=f"The tail of {field} is too heavy to judge yet: a few of {tail.rewarded:,} values, "
                f"up to {tail.unit:.4g} in size, make most of the variance, so intervals stay wide. Setting "
                f"{field}.cap below that is quicker; its comparison then starts afresh.",
            )


def about_the_leader(arms: Sequence[ArmResult], verdict: Verdict, settings: Settings) -> Iterator[Notice]:
    if settings.policy.uses_context or not verdict.contenders:
        return
    for arm in arms[: len(settings.compared)]:
        if arm.probability_best > 0.99 and arm.arm not in verdict.contenders:
            yield Notice(
                code="leader_beaten",
                detail=f"{arm.arm!r} has the highest mean, yet it lost among the decisions that compare it "
                "with other arms. If only some users are offered it, send what sets them apart as context "
                "and use 'contextual_thompson'. If the arms' worth has changed, set half_life_seconds.",
            )


def about_a_test(reward: Reading, vitals: Vitals, running: bool, settings: Settings) -> Iterator[Notice]:
    """What gets in the way of a verdict that the settings allow."""
    if not settings.sticky and vitals.visits.sum() >= max(2 * len(vitals.visits), 30):
        yield Notice(
            code="repeat_users",
            detail=f"The same users come again and again ({vitals.visits.mean():.1f} decisions each in a "
            "sample) and may get another arm each time, so lifts are per decision, not per user. "
            "To compare users, create an experiment with sticky set to true.",
        )
    if not running:
        return
    if could_learn_sooner(settings) and (settings.sticky or settings.verdict != VerdictOptions()):
        yield Notice(
            code="goal_earn",
            detail='This looks like a test, but its goal is "earn", which starves the runner-up and can put '
            'the verdict off many times over. Set goal to "learn".',
        )
    if settings.traffic == 0 or settings.holdout == 1:
        cause = "traffic is 0" if settings.traffic == 0 else "holdout is 1"
        yield Notice(code="not_compared", detail=f"Everyone gets the control while {cause}.")
    elif reward.tail.decisions >= 1000 and (unmet := _never_met(reward, settings)):
        yield Notice(
            code="not_compared",
            detail=f"No closed window compares {named(unmet)} yet, and a verdict needs that. "
            "Offer them in the same requests, or take one off the listed arms.",
        )


def _never_met(reward: Reading, settings: Settings) -> list[str]:
    """Two arms, if there are any, of which one was never served while the other had a chance."""
    unmet = np.argwhere(np.isnan(reward.means.estimate) & ~np.eye(len(settings.compared), dtype=np.bool_))
    return [settings.compared[at] for at in unmet[0]] if len(unmet) else []
