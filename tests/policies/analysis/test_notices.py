import numpy as np
import pytest

from armwise_policies.arrays import objects
from tests.policies.analysis.trial import Trial


def healthy(**settings):
    return Trial(**settings).clicks(a=(1000, 50), b=(1000, 55))


@pytest.mark.parametrize("policy", ["fixed", "thompson"])
def test_a_healthy_experiment_has_no_warnings(policy):
    assert Trial(policy={"kind": policy}).warnings == healthy(policy={"kind": policy}).warnings == {}


def test_rewards_that_never_come_are_noticed():
    assert not Trial().clicks(a=(10, 0), b=(10, 0)).warnings
    assert set(Trial().clicks(a=(500, 0), b=(500, 0)).warnings) == {"no_rewards"}


def test_rewards_that_stop_are_noticed_until_they_resume():
    trial = healthy()
    assert not trial.clicks(a=(50, 0), b=(50, 0)).warnings
    assert "last 1,100 windows" in trial.clicks(a=(500, 0), b=(500, 0)).warnings["no_rewards"]
    assert not trial.clicks(a=(50, 3), b=(50, 2)).warnings


@pytest.mark.parametrize("outcome", ["expired", "unknown"])
def test_many_refused_rewards_are_noticed_and_a_few_are_not(outcome):
    experiment = healthy().experiment
    assert not experiment.results({outcome: 2}).warnings
    assert [notice.code for notice in experiment.results({outcome: 20}).warnings] == [f"{outcome}_rewards"]


def test_served_shares_must_match_the_logged_probabilities():
    detail = Trial().clicks(a=(5600, 56), b=(4400, 44)).warnings["share_mismatch"]
    assert "'b' was served about 4,400 times, but the logged probabilities add up to 5,000" in detail


def test_the_rounding_of_chances_is_no_mismatch():
    trial = Trial().clicks({"a": 0.52, "b": 0.48}, a=(52 * 10**6, 10**6), b=(48 * 10**6, 10**6))
    assert not trial.warnings


@pytest.mark.parametrize(("sigma", "heavy"), [(0, False), (0.5, False), (2.5, True)])
def test_a_heavy_tail_is_noticed(sigma, heavy):
    values = np.random.default_rng(0).lognormal(0, sigma, 1000)
    rows = [("a", 9000, 0), ("b", 9000, 0), *(("ab"[at % 2], 1, value) for at, value in enumerate(values))]
    assert ("heavy_tail" in Trial(reward={"kind": "numeric"}).settle(rows).warnings) == heavy


@pytest.mark.parametrize(
    ("users", "sticky", "warned"),
    [(10, False, True), (1000, False, True), (5000, False, False), (10, True, False)],
)
def test_returning_users_are_noticed_unless_sticky(users, sticky, warned):
    rows = [("ab"[at % 2], 1, at % 7 == 0) for at in range(5000)]
    trial = Trial(sticky=sticky).settle(rows, user=objects([f"ü{at % users}" for at in range(5000)]))
    assert ("repeat_users" in trial.warnings) == warned


def test_anonymous_decisions_are_not_one_returning_user():
    assert not Trial().settle([("a", 1, 1), ("b", 1, 0)] * 50, user=objects([None] * 100)).warnings


@pytest.mark.parametrize("sign", [{"sticky": True}, {"verdict": {"margin": 0.05}}])
def test_a_test_with_the_goal_earn_is_told_to_learn(sign):
    trial = healthy(policy={"kind": "thompson"}, **sign)
    assert set(trial.warnings) == {"goal_earn"}
    assert not trial.change(goal="learn").warnings


def test_context_that_the_policy_ignores_is_noticed():
    trial = Trial().settle([("a", 3, 1), ("b", 2, 0)], context=objects([{"device": "phone"}, None]))
    assert trial.warnings["context_ignored"].startswith("3 decisions came with a context")


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"arms": []}, "need listed arms"),
        ({"arms": ["a"]}, "two or more"),
        ({"arms": ["a", "b", *range(49)]}, "at most 50"),
        ({"policy": {"kind": "ucb"}}, "'ucb', as it is set, does not give every arm a chance"),
        ({"policy": {"kind": "fixed", "weights": {"a": 1, "b": 0}}}, "does not give every arm a chance"),
    ],
)
def test_a_warning_says_why_there_is_no_verdict(settings, why):
    trial = Trial().change(**settings).clicks(a=(1000, 10), b=(1000, 500))

    assert why in trial.warnings["no_verdict"]
    assert (trial.verdict.state, trial.arm("b").lift) == ("running", None)


def test_arms_that_are_never_offered_together_are_named():
    assert "'a' and 'c'" in healthy(arms="abc").warnings["not_compared"]


def test_an_experiment_that_nobody_enters_says_so():
    assert "traffic is 0" in Trial(traffic=0).warnings["not_compared"]


def test_an_arm_that_leads_only_because_of_who_is_offered_it_is_named():
    trial = Trial("abv").clicks(a=(8000, 320), b=(8000, 240))
    members = {"a": (1000, 400), "b": (1000, 300), "v": (1000, 200)}
    rows = [(arm, n, hit) for arm, (shown, won) in members.items() for n, hit in [(won, 1), (shown - won, 0)]]
    trial.experiment.knowledge.now = 0  # So that members and others come at the same time.
    trial.settle(rows)

    assert trial.verdict.winner == "a"
    assert trial.warnings["leader_beaten"].startswith("'v'")


def test_a_winner_that_has_fallen_behind_is_not_to_be_shipped():
    trial = Trial().clicks(a=(1000, 100), b=(1000, 200))
    assert "Pin it" in trial.verdict.advice

    trial.clicks(a=(1000, 220), b=(1000, 100))

    assert trial.verdict.winner == "b"
    assert "fallen behind 'a'" in trial.verdict.advice
