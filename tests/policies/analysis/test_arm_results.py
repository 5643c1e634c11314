import pytest
from scipy import stats

from armwise_policies.analysis.arm_results import leaders
from tests.policies.analysis.trial import Trial
from tests.policies.history import experiment_of, observe


@pytest.mark.parametrize("kind", ["binary", "numeric"])
def test_the_leaders_are_the_arms_that_results_put_first(kind):
    experiment = experiment_of("ab", reward={"kind": kind})
    observe(experiment, value=1 if kind == "binary" else 7, a=(900, 30), b=(900, 50), unlisted=(900, 60))
    _, second, first = experiment.results().arms

    assert leaders(experiment.knowledge, experiment.settings, 2) == [
        (arm.arm, arm.mean, arm.probability_best) for arm in (first, second)
    ]


def test_an_experiment_without_arms_has_no_leaders():
    experiment = experiment_of("")
    assert leaders(experiment.knowledge, experiment.settings, 3) == []


@pytest.mark.parametrize("value", [10, -10])
@pytest.mark.parametrize("decisions", [20, 500, 10**6])
def test_equal_rewards_leave_room_for_one_that_does_not_come(value, decisions):
    arm = (
        Trial(reward={"kind": "numeric"}).settle([("a", decisions, value), ("b", decisions, value)]).arm("a")
    )

    missing = stats.binomtest(0, decisions).proportion_ci().high
    low, high = arm.interval
    assert (value - low, high - value) == pytest.approx((10 * missing, 10 * missing), rel=0.1)


def test_the_room_for_other_rewards_ends_at_a_cap():
    trial = Trial(reward={"kind": "numeric", "cap": 10}).settle([("a", 500, 10), ("b", 500, 10)])
    assert trial.arm("a").interval == pytest.approx((9.93, 10), abs=0.005)
