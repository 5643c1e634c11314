import pytest

from armwise_policies.analysis.arm_results import leaders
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
