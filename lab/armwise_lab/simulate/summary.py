"""Boils many runs down to the figures that policies are judged by."""

import numpy as np
from pydantic import BaseModel, Field
from scipy import special

from armwise_lab.simulate.case import Case, Outcome
from armwise_lab.simulate.runner import Outcomes
from armwise_policies.arrays import Floats, grown

_CURVE_POINTS = 50


class PolicySummary(BaseModel):
    policy: str
    mean: float = Field(description="Of the case's measure at the end of a run.")
    interval: tuple[float, float] | None = Field(description="95%, for the mean. None after a single run.")
    worst_percent: float = Field(description="The mean of the worst 1% of the runs, or the worst run.")
    share_of_first: float | None
    bayesian_regret: float | None
    pac_mistakes: float | None
    pull_shares: list[float] | None = Field(description="From the best arm to the worst.")
    figures: dict[str, float]
    decisions: float
    curve: list[float] = Field(description="The mean so far, at evenly spaced decisions.")
    curve_margin: list[float]


class CaseSummary(BaseModel):
    case: str
    measure: str
    runs: int
    data: str | None = Field(description="How the file of data was read.")
    lai_robbins_bound: float | None
    policies: list[PolicySummary]


class Summary(BaseModel):
    scenario: str
    seed: int
    cases: list[CaseSummary]


def summarise(case: Case, outcomes: Outcomes) -> CaseSummary:
    first = next(iter(outcomes.values()))
    baseline = float(np.mean([outcome.curve[-1] for outcome in first]))
    return CaseSummary(
        case=case.name,
        measure=case.measure,
        runs=len(first),
        data=case.data,
        lai_robbins_bound=_mean([outcome.bound for outcome in first]),
        policies=[_summarise_policy(case, label, runs, baseline) for label, runs in outcomes.items()],
    )


def _summarise_policy(case: Case, label: str, runs: list[Outcome], baseline: float) -> PolicySummary:
    curves = np.array([_resampled(run.curve) for run in runs])
    curve, margin = curves.mean(axis=0), _margin(curves)
    worst_first = np.sort(curves[:, -1])[:: 1 if case.measure == "reward" else -1]
    return PolicySummary(
        policy=label,
        mean=curve[-1],
        interval=(curve[-1] - margin[-1], curve[-1] + margin[-1]) if len(runs) > 1 else None,
        worst_percent=worst_first[: max(len(runs) // 100, 1)].mean(),
        share_of_first=curve[-1] / baseline if baseline > 0 else None,
        bayesian_regret=curve[-1] if case.bayesian else None,
        pac_mistakes=_mean([run.mistakes for run in runs]),
        pull_shares=_mean_shares([run.shares for run in runs if run.shares is not None]),
        figures={name: float(np.mean([run.figures[name] for run in runs])) for name in runs[0].figures},
        decisions=float(np.mean([run.decisions for run in runs])),
        curve=curve.tolist(),
        curve_margin=margin.tolist(),
    )


def _resampled(curve: Floats) -> Floats:
    return np.interp(np.linspace(0, len(curve), _CURVE_POINTS + 1), np.arange(len(curve) + 1), [0, *curve])


def _margin(samples: Floats) -> Floats:
    """Half of Student's 95% interval for the mean of each column."""
    runs = len(samples)
    if runs == 1:
        return np.zeros(samples.shape[1])
    return special.stdtrit(runs - 1, 0.975) * samples.std(axis=0, ddof=1) / np.sqrt(runs)


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def _mean_shares(shares: list[Floats]) -> list[float] | None:
    if not shares:
        return None
    arms = max(map(len, shares))
    return np.mean([grown(each, arms) for each in shares], axis=0).tolist()
