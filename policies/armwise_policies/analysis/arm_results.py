"""Each live arm's line in the results, of which there may be 10,000, and the few arms that lead."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from armwise_policies.analysis.reading import Reading
from armwise_policies.analysis.results import ArmResult, MetricResult
from armwise_policies.analysis.totals import REWARDS, Totals
from armwise_policies.arms import Arm, as_arm
from armwise_policies.arrays import Floats
from armwise_policies.knowledge import Knowledge
from armwise_policies.models.belief import Estimates
from armwise_policies.models.rates import Rates
from armwise_policies.rules import Rules

_SURPRISES = -np.log(0.025)
"""What was due this often has failed to come in 2.5% of runs: the rule of three, for one side."""


class Leader(NamedTuple):
    arm: str
    mean: float
    probability_best: float


def leaders(knowledge: Knowledge, rules: Rules, count: int) -> list[Leader]:
    """The arms that results give the highest `probability_best`, at a fraction of the cost."""
    if not (arms := _live_arms(knowledge, rules)):
        return []
    belief = knowledge.model(Rates).belief(knowledge, rules)
    posterior = belief.posterior(arms)
    mean, best = belief.unit * posterior.mean, posterior.probability_best()
    return [
        Leader(arms[at].id, mean.item(at), best.item(at)) for at in np.argsort(-best, kind="stable")[:count]
    ]


def arm_results(
    knowledge: Knowledge, totals: Totals, readings: Mapping[str, Reading], rules: Rules
) -> list[ArmResult]:
    if not (arms := _live_arms(knowledge, rules)):
        return []
    rows, listed = knowledge.arms.find(arms), len(rules.listed)
    decisions, rewards, reward_sum = totals.of(rows).T.tolist()
    belief = knowledge.model(Rates).belief(knowledge, rules)
    estimates = belief.estimates(arms)
    if not rules.binary:
        estimates = _open_to_surprise(estimates, belief.counts(arms).decisions, rules.reward.cap or np.inf)
    mean, low, high, best = map(np.ndarray.tolist, estimates)
    ids, intervals = [arm.id for arm in arms], zip(low, high, strict=True)
    results = list(
        map(ArmResult, map(int, decisions), map(int, rewards), reward_sum, ids, mean, intervals, best)
    )
    if reward := readings.get(""):
        for result in results[:listed]:
            result.settled_mean = reward.mean(result.arm)
            result.lift, result.difference = reward.lift(result.arm), reward.difference(result.arm)
    for name in rules.metrics:
        sums = totals.of(rows, name)
        # Of thousands of arms that are not listed, most have nothing to say about a further outcome.
        for at in np.flatnonzero((np.arange(len(arms)) < listed) | (sums[:, REWARDS] > 0)).tolist():
            reading = readings.get(name) if at < listed else None
            results[at].metrics[name] = _metric(results[at], sums[at].tolist(), reading)
    return results


def _open_to_surprise(estimates: Estimates, decisions: Floats, cap: float) -> Estimates:
    """However alike an arm's rewards have been, a few to come may be nothing, or twice as much."""
    mean = estimates.mean
    doubt = np.abs(mean) * _SURPRISES / (decisions + _SURPRISES)
    low, high = np.clip([mean - doubt, mean + doubt], -cap, cap)
    return estimates._replace(low=np.minimum(estimates.low, low), high=np.maximum(estimates.high, high))


def _live_arms(knowledge: Knowledge, rules: Rules) -> list[Arm]:
    """The listed arms, and then the others that have been served."""
    listed = {arm.id for arm in rules.listed}
    return [*rules.listed, *(as_arm(arm_id) for arm_id in knowledge.arms.ids if arm_id not in listed)]


def _metric(arm: ArmResult, sums: Sequence[float], reading: Reading | None) -> MetricResult:
    _, rewards, reward_sum = sums
    metric = MetricResult(int(rewards), reward_sum, reward_sum / arm.decisions if arm.decisions else None)
    if reading:
        metric.lift, metric.difference = reading.lift(arm.arm), reading.difference(arm.arm)
        if settled := reading.mean(arm.arm):
            low, high = settled.interval
            if low is not None and high is not None:
                metric.mean, metric.interval = settled.estimate, (low, high)
    return metric
