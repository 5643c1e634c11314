"""The default policy where bandits are known to go wrong."""

import numpy as np
import pytest

from armwise_lab.simulate import runner
from armwise_lab.simulate.bandit import DEFAULT, TEXTBOOK, BanditCase
from armwise_lab.simulate.case import Request
from armwise_lab.simulate.truth import Truth
from armwise_policies.experiment import Experiment
from tests.policies.history import belief, experiment_of, observe, probabilities


def case_of(runs=1, policies=None, **world):
    return BanditCase.of(world, Request(), name="case", runs=runs, policies=policies or {})


def regret_over_textbooks(runs=4, **world):
    (outcomes,) = runner.play([case_of(runs, {"ours": DEFAULT, "textbook": TEXTBOOK}, **world)])
    ours, textbook = (sum(run.curve[-1] for run in runs) for runs in outcomes.values())
    return ours / textbook


def at_the_end(body=DEFAULT, seed=0, **world):
    """The experiment after one run, with the arms of the run listed."""
    case, rng = case_of(**world), np.random.default_rng(seed)
    arms = [str(each + 1) for each in range(len(world["arms"]["means"]))]
    experiment = Experiment(case.settings({"arms": arms, **body}))
    case.play_on(experiment, Truth(case.world, (), 0, rng), rng)
    return experiment


def test_very_misleading_priors_are_overruled():
    arms = [
        {"id": name, "prior": {"mean": mean, "weight": 10**5}} for name, mean in (("1", 0.001), ("2", 0.9))
    ]
    assert probabilities(at_the_end({"arms": arms}, arms={"means": [0.1, 0.05]}, periods=60))[0] > 0.9


@pytest.mark.parametrize(
    ("kind", "means", "believed"), [("revenue", [0.1, 0.05], [0.05, 45]), ("normal", [2, 1], [-5, 10])]
)
def test_very_misleading_priors_for_amounts_are_overruled(kind, means, believed):
    arms = [{"id": str(arm + 1), "prior": {"mean": believed[arm], "weight": 10**9}} for arm in (0, 1)]
    experiment = at_the_end({"arms": arms}, arms={"means": means}, reward={"kind": kind}, periods=60)
    assert probabilities(experiment)[0] > 0.9


@pytest.mark.parametrize(("means", "traffic"), [([2e-4, 1e-4, 1e-4], 100_000), ([0.95, 0.93, 0.9], 1000)])
def test_the_best_arm_is_found_at_very_low_and_very_high_rates(means, traffic):
    experiment = at_the_end(arms={"means": means}, traffic=traffic, periods=50, feedback={"delay": 2})
    assert probabilities(experiment)[0] > 0.9
    assert experiment.results().arms[0].mean == pytest.approx(means[0], rel=0.1)


@pytest.mark.parametrize(("half_life", "periods"), [(600, 90), (None, 200)])
def test_a_best_arm_that_changes_is_followed(half_life, periods):
    world = {"arms": {"means": [0.1, 0.05, 0.03]}, "periods": periods, "change": {"reverse_at": 40}}
    assert probabilities(at_the_end({"half_life_seconds": half_life}, **world))[2] > 0.8


def test_a_pipeline_that_stalls_and_catches_up_does_little_harm():
    feedback = {"delay": 1, "stall": (15, 50)}
    assert regret_over_textbooks(arms={"means": [0.05, 0.03, 0.02]}, periods=60, feedback=feedback) < 0.5


def test_a_better_arm_whose_rewards_come_later_wins():
    case = case_of(arms={"means": [0.06, 0.04]}, periods=200, feedback={"delay": [20, 0.5], "window": 80})
    assert case.play(DEFAULT, 0, *np.random.default_rng(0).spawn(2)).shares[0] > 0.7


@pytest.mark.parametrize(("rate", "wins"), [(0.075, True), (0.025, False)])
def test_a_new_arm_among_old_ones_with_millions_gets_a_fair_trial(rate, wins):
    rng, rates = np.random.default_rng(0), np.array([0.05, 0.048, 0.045, rate])
    experiment = observe(experiment_of("abcd"), a=(10**7, 500_000), b=(10**6, 48_000), c=(10**6, 45_000))
    for period in range(1, 40):
        shown = rng.multinomial(500, probabilities(experiment))
        rows = zip("abcd", shown, rng.binomial(shown, rates), strict=True)
        observe(experiment, at=period, **{name: (n, clicks) for name, n, clicks in rows if n})

    tried = belief(experiment).counts(experiment.settings.listed).decisions[3]
    assert tried > 15_000 if wins else 20 < tried < 2000


def test_a_thousand_arms_cost_far_less_than_under_the_textbook():
    arms = {"count": 1000, "lognormal": (0.02, 0.5)}
    assert regret_over_textbooks(runs=1, arms=arms, periods=60, traffic=5000, feedback={"delay": 1}) < 0.6


@pytest.mark.parametrize("seed", range(3))
def test_the_true_top_three_are_found_under_a_strong_position_bias(seed):
    means = [0.03, 0.10, 0.04, 0.05, 0.08, 0.02, 0.12, 0.045]
    experiment = at_the_end(seed=seed, arms={"means": means}, slots=[1, 0.35, 0.12], feedback={"delay": 1})
    found = np.argsort([-arm.mean for arm in experiment.results().arms])
    assert found[:3].tolist() == [6, 1, 4]
