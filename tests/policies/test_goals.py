import numpy as np
import pytest
from pytest import approx

from armwise_policies.snapshot import Ask
from tests.policies.analysis.trial import Trial

CLICKS = {"a": (5000, 50), "b": (5000, 150), "c": (5000, 200), "d": (5000, 300)}


def learning(policy="thompson", clicks=CLICKS):
    trial = Trial("abcd", goal="learn", policy={"kind": policy})
    experiment = (trial.clicks(**clicks) if clicks else trial).experiment
    return experiment.snapshot(np.random.default_rng(0)), experiment.settings.listed


def test_with_nothing_known_the_split_is_even():
    snapshot, arms = learning(clicks=None)
    assert snapshot.probabilities(Ask(arms, np.arange(4)[None]))[0] == approx([0.25] * 4, abs=0.01)


@pytest.mark.parametrize("policy", ["thompson", "greedy", "bayes_ucb"])
def test_the_leader_gets_half_and_the_closest_challenger_most_of_the_rest(policy):
    snapshot, arms = learning(policy)
    a, b, c, d = snapshot.probabilities(Ask(arms, np.arange(4)[None]))[0]

    assert d == approx(0.5, abs=0.02)
    assert c > 0.4
    assert b >= a >= 0.005


def test_a_deterministic_policy_gets_a_verdict_when_its_goal_is_to_learn():
    assert Trial("abcd", goal="learn", policy={"kind": "greedy"}).clicks(**CLICKS).verdict.winner == "d"


def test_a_fixed_split_stays_as_weighted():
    policy = {"kind": "fixed", "weights": {"a": 9, "b": 1}}
    experiment = Trial(goal="learn", policy=policy).clicks(a=(900, 9), b=(100, 50)).experiment
    ask = Ask(experiment.settings.listed, np.array([[0, 1]]))
    assert experiment.snapshot(np.random.default_rng(0)).probabilities(ask)[0] == approx([0.9, 0.1])


def test_each_request_has_its_own_top_two_among_the_arms_it_offers():
    snapshot, arms = learning()
    pairs = snapshot.probabilities(Ask(arms, np.array([[0, 3], [2, 1]]), size=2))
    assert pairs == approx(np.full((2, 2), 0.5))
    assert snapshot.probabilities(Ask(arms, np.array([[2]]))) == approx(1)


@pytest.mark.parametrize("policy", ["thompson", "greedy"])
@pytest.mark.parametrize("shared", [True, False])
def test_slates_are_drawn_with_the_probabilities_they_state(policy, shared):
    snapshot, arms = learning(policy)
    size = 3000
    ask = Ask(arms, np.tile(np.arange(4), (1 if shared else size, 1)), size=size, count=2)
    choices = snapshot.decide(ask, np.random.default_rng(1))

    assert (choices.arm[:, 0] != choices.arm[:, 1]).all()
    assert choices.first_slot[0, 2:] == approx([0.48, 0.49], abs=0.05)
    for slot in range(2):
        for arm in np.unique(choices.arm[:, slot]):
            served = choices.arm[:, slot] == arm
            assert choices.probability[served, slot] == approx(served.mean(), abs=0.03)
