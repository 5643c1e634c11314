"""Puts an experiment's results together."""

from collections.abc import Mapping
from typing import Any

from armwise_policies.analysis.results import ArmResult, Counts, Results, Verdict
from armwise_policies.analysis.totals import Totals
from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats
from armwise_policies.knowledge import Knowledge, Model
from armwise_policies.models.rates import Rates
from armwise_policies.settings import Settings

TALLIES: tuple[type[Model], ...] = ()
"""What every experiment keeps for its results, beside its totals."""


def report(knowledge: Knowledge, totals: Totals, settings: Settings, refused: Mapping[str, int]) -> Results:
    listed = {arm.id for arm in settings.listed}
    arms = [*settings.listed, *(Arm(id=arm_id) for arm_id in knowledge.arms.ids if arm_id not in listed)]
    estimates: Any = knowledge.model(Rates).belief(knowledge, settings).estimates(arms) if arms else ([],) * 4
    return Results(
        **_counts(totals.overall()) | {"decisions": totals.decisions},
        pending=totals.decisions - totals.settled,
        control=settings.control_id,
        arms=[
            ArmResult(arm=arm.id, **_counts(sums), mean=mean, interval=(low, high), probability_best=best)
            for arm, sums, mean, low, high, best in zip(
                arms, totals.of(knowledge.arms.find(arms)), *estimates, strict=True
            )
        ],
        retired=Counts(**_counts(totals.retired())),
        states=settings.policy.states(knowledge, settings),
        verdict=Verdict(),
        warnings=[],
    )


def _counts(sums: Floats) -> dict[str, Any]:
    return {"decisions": int(sums[0]), "rewards": int(sums[1]), "reward_sum": float(sums[2])}
