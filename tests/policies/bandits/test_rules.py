from math import log, sqrt

import numpy as np
import pytest
from scipy import stats

from armwise_policies.settings import Settings
from tests.policies.history import ask_all, experiment_of, observe, probabilities

NUMERIC = {"kind": "numeric"}


def under(kind, arms="abc", **options):
    return experiment_of(arms, policy={"kind": kind, **options})


def scores(experiment):
    return experiment.snapshot(np.random.default_rng(0)).scores(ask_all(experiment)).ravel()


def test_greedy_counts_an_untried_arm_as_zero_and_splits_ties():
    assert probabilities(observe(under("greedy"), a=(10, 1), b=(20, 2))).tolist() == [0.5, 0.5, 0]


def test_an_optimistic_start_is_one_made_up_decision():
    assert scores(observe(under("greedy", optimistic_start=2), a=(3, 1), b=(1, 0))) == pytest.approx(
        [0.75, 1, 2]
    )


def test_epsilon_greedy_spreads_epsilon_over_all_arms():
    experiment = observe(under("epsilon_greedy", epsilon=0.3), a=(10, 1))
    assert probabilities(experiment) == pytest.approx([0.8, 0.1, 0.1])


def test_a_decaying_epsilon_is_halved_after_its_decay_decisions():
    experiment = observe(under("epsilon_greedy", epsilon=0.6, decay_decisions=10), a=(10, 1))
    assert probabilities(experiment) == pytest.approx([0.8, 0.1, 0.1])


@pytest.mark.parametrize(
    ("options", "bonus"),
    [({}, sqrt(2 * log(20))), ({"c": 0}, 0), ({"c": 0.5, "delta": 0.1}, sqrt(log(10)) / 2)],
)
def test_ucb_adds_its_bonus_and_puts_untried_arms_first(options, bonus):
    experiment = observe(under("ucb", **options), a=(16, 8), b=(4, 1))
    assert scores(experiment) == pytest.approx([0.5 + bonus / 4, 0.25 + bonus / 2, np.inf])


@pytest.mark.parametrize(("quantile", "level"), [(0.9, 0.9), (None, 1 - 1 / 20)])
def test_bayes_ucb_scores_a_quantile_of_the_posterior(quantile, level):
    experiment = observe(under("bayes_ucb", posterior="beta", quantile=quantile), a=(16, 8), b=(4, 1))
    assert scores(experiment) == pytest.approx(stats.beta.ppf(level, [9, 2, 1], [9, 4, 1]))


def test_fixed_follows_its_weights_whatever_is_learned():
    experiment = observe(under("fixed", weights={"a": 1, "b": 3, "c": 0}), c=(100, 100))
    assert probabilities(experiment).tolist() == [0.25, 0.75, 0]


def test_textbook_thompson_matches_the_odds_of_its_two_betas():
    # Beta(1, 2) beats Beta(4, 1) with probability ∫ 2(1 − x)·x⁴ dx = 1/15.
    experiment = observe(under("thompson", "ab", posterior="beta"), a=(1, 0), b=(3, 3))
    assert probabilities(experiment) == pytest.approx([1 / 15, 14 / 15], abs=0.001)


def test_gaussian_thompson_matches_the_odds_of_its_two_normals():
    policy = {"posterior": "gaussian", "prior_mean": 1, "prior_variance": 4, "noise_variance": 2}
    experiment = observe(experiment_of(policy=policy, reward=NUMERIC), value=[2, 3], a=(4, 4), b=(1, 1))
    gap, variance = 4.25 / 2.25 - 1.75 / 0.75, 1 / 2.25 + 1 / 0.75
    assert probabilities(experiment)[0] == pytest.approx(stats.norm.cdf(gap / sqrt(variance)), abs=0.001)


@pytest.mark.parametrize("reward", [{}, NUMERIC])
def test_the_default_starts_even_and_moves_with_the_first_reward(reward):
    experiment = experiment_of(reward=reward)
    assert probabilities(experiment) == pytest.approx([0.5, 0.5])
    assert probabilities(observe(experiment, a=(1, 1)))[0] > 0.6
    assert probabilities(observe(experiment, at=5, b=(1, 0)))[0] > 0.8


def test_the_default_leaves_the_worst_arm_a_chance():
    experiment = observe(experiment_of(), a=(10**9, 10**8), b=(10**9, 0))
    assert probabilities(experiment)[1] == pytest.approx(0.0001 / 2)


def test_an_arm_that_fell_behind_early_is_tried_more_the_longer_it_has_waited():
    def chance(leaders_decisions):
        counts = {"a": (leaders_decisions, leaders_decisions // 10), "b": (1000, 80)}
        return probabilities(observe(experiment_of(policy={"floor": 0}), **counts))[1]

    assert chance(10**8) > 3 * chance(10**5)


def test_an_arms_prior_counts_as_that_many_decisions():
    arms = [{"id": "a", "prior": {"mean": 0.3, "weight": 10}}, "b"]
    assert scores(observe(under("greedy", arms), a=(10, 1))) == pytest.approx([0.2, 0])


def test_switching_policy_keeps_what_was_learned():
    experiment = observe(under("fixed", "ab"), a=(500, 10), b=(500, 60))
    for kind in ("thompson", "greedy", "ucb", "bayes_ucb"):
        experiment.configure(Settings(arms=["a", "b"], policy={"kind": kind}))
        assert probabilities(experiment)[1] > 0.99


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"policy": {"alpha": 2}}, 'set posterior to "beta"'),
        ({"policy": {"posterior": "beta"}, "reward": NUMERIC}, "is for binary rewards"),
        ({"policy": {"kind": "fixed", "weights": {"a": 1, "b": 1, "z": 1}}}, "'z' is not among the arms"),
        ({"policy": {"kind": "fixed", "weights": {"a": 1}}}, "'b' has none"),
        ({"policy": {"kind": "fixed", "weights": {"a": 0, "b": 0}}}, "all are 0"),
    ],
)
def test_options_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        experiment_of(**settings)
