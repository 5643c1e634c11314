import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import optimize, stats

from armwise_policies import codec
from armwise_policies.analysis.boundary import critical_square
from armwise_policies.analysis.comparison import Comparison
from armwise_policies.analysis.sequences import Bounded, lifts
from armwise_policies.events import Events
from tests.policies.analysis.trial import Trial

NUMERIC = {"kind": "numeric"}


def amounts(means, scale=1.0, size=400):
    rng = np.random.default_rng(0)
    return [(arm, 1, scale * value) for arm, mean in means.items() for value in rng.normal(mean, 1, size)]


def test_the_boundary_is_where_robbins_mixture_reaches_one_over_alpha():
    information, rho = 300.0, 20.0
    total = np.sqrt(critical_square(np.array(information), 0.05) * information)
    mixture = np.sqrt(rho / (rho + information)) * np.exp(total**2 / (2 * (rho + information)))
    assert mixture == approx(20)


def test_a_rate_gets_wilsons_interval_at_the_boundary():
    mean = Trial().clicks(a=(1000, 100), b=(1000, 100)).arm("a").settled_mean

    z = np.sqrt(critical_square(np.array(500 * 201 * 1801 / 2002**2), 0.05))
    assert mean.interval == approx(
        stats.binomtest(100, 1000).proportion_ci(1 - 2 * stats.norm.sf(z), "wilson")
    )


@pytest.mark.parametrize(("top", "base"), [(3, 2), (0.1, 2), (-3, 2), (3, -2), (-3, -2), (-0.1, -2)])
def test_even_bounds_give_fiellers_interval(top, base):
    errors = np.array([[0, 0.5], [0.4, 0]])
    found = lifts(Bounded(np.array([[1, top], [base, 1.0]]), errors, errors))

    def outside(lift):
        ratio = 1 + lift * np.sign(base)
        return (top - ratio * base) ** 2 - 0.5**2 - (0.4 * ratio) ** 2

    lift = (top - base) / abs(base)
    expected = lift, optimize.brentq(outside, -99, lift), optimize.brentq(outside, lift, 99)
    assert (found.estimate[0, 1], found.low[0, 1], found.high[0, 1]) == approx(expected)


def test_the_lift_is_relative_to_the_control_which_has_none():
    trial = Trial().clicks(a=(10_000, 400), b=(10_000, 500))

    assert trial.arm("a").lift is None
    assert (trial.arm("b").lift.estimate, trial.arm("b").difference.estimate) == approx((0.25, 0.01))
    assert trial.change(control="b").arm("a").lift.estimate == approx(-0.2)


def test_an_arm_gets_no_credit_for_being_served_in_better_times():
    trial = Trial().clicks({"a": 0.9, "b": 0.1}, a=(90_000, 900), b=(10_000, 100))
    trial.clicks({"a": 0.1, "b": 0.9}, a=(10_000, 1000), b=(90_000, 9000))

    assert trial.arm("b").lift.estimate == approx(0, abs=1e-9)
    assert trial.verdict.winner is None


def test_decisions_that_did_not_offer_both_arms_do_not_compare_them():
    trial = Trial("abc").clicks(a=(1000, 100), b=(1000, 100))
    before = trial.arm("b").lift.estimate

    assert trial.clicks(b=(1000, 900), c=(1000, 900)).arm("b").lift.estimate == before
    assert trial.arm("c").lift is None


def test_only_the_first_slot_of_a_slate_is_compared():
    rows = [("a", 100, 1), ("a", 900, 0), ("b", 100, 1), ("b", 900, 0), ("b", 1000, 1)]
    assert Trial().settle(rows, slot=np.array([0, 0, 0, 0, 1])).arm("b").lift.estimate == approx(0)


def test_open_windows_do_not_count():
    trial = Trial()
    fold = trial.experiment.fold
    trial.experiment.fold = lambda events: fold(Events(**vars(events) | {"settled": None}))
    trial.clicks(a=(1000, 10), b=(1000, 900))

    assert (trial.arm("b").lift, trial.verdict.state) == (None, "running")
    assert "window of 1 day has closed" in trial.verdict.advice


def test_reordering_removing_and_restoring_arms_loses_nothing():
    trial = Trial("abc", control="a").clicks(a=(1000, 100), b=(1000, 120), c=(1000, 150))
    before = trial.arm("b").lift
    trial.change(arms=["d", "c", "a"]).clicks(a=(500, 50), c=(500, 75), d=(500, 100))

    assert (trial.arm("c").lift.estimate, trial.arm("d").lift.estimate) == approx((0.5, 1))
    assert trial.arm("b").lift is None
    assert trial.change(arms=["c", "b", "a"]).arm("b").lift.interval == approx(before.interval, abs=0.02)


@pytest.mark.parametrize("scale", [1e-310, 1e-9, 1e48])
def test_the_unit_of_the_reward_changes_nothing(scale):
    plain, scaled = (Trial(reward=NUMERIC).settle(amounts({"a": 2, "b": 3}, each)) for each in (1, scale))

    assert scaled.arm("b").lift.interval == approx(plain.arm("b").lift.interval)
    assert scaled.arm("b").difference.estimate / scale == approx(plain.arm("b").difference.estimate)
    assert scaled.verdict.winner == "b"


def test_how_decisions_are_batched_changes_nothing():
    rows = sorted(amounts({"a": 2, "b": 3}), key=lambda row: abs(row[2]))
    even = {"a": 0.5, "b": 0.5}
    at_once, in_parts = Trial(reward=NUMERIC).settle(rows), Trial(reward=NUMERIC)
    for start in range(0, len(rows), 100):
        in_parts.settle(rows[start : start + 100], even)

    assert in_parts.arm("b").lift.interval == approx(at_once.arm("b").lift.interval)


def test_a_smaller_loss_is_a_positive_lift():
    trial = Trial(reward=NUMERIC).settle(amounts({"a": -4, "b": -2}))

    low, high = trial.arm("b").lift.interval
    assert 0 < low < 0.5 < high
    assert trial.verdict.winner == "b"


def test_a_control_near_zero_bounds_the_difference_but_not_the_lift():
    trial = Trial(reward=NUMERIC).settle(amounts({"a": 0, "b": 2}))

    low, high = trial.arm("b").difference.interval
    assert 0 < low < 2 < high
    assert trial.arm("b").lift.interval == (None, None)
    assert trial.verdict.winner == "b"


@pytest.mark.parametrize("arms", [2, 50])
def test_further_outcomes_get_means_and_lifts_but_no_say_in_the_verdict(arms):
    ids = [str(at) for at in range(arms)]
    rows = [(arm, count, 0) for arm in ids for count in ((300, 700) if arm == "1" else (100, 900))]
    trial = Trial(ids, metrics={"refund": {}}).settle(rows, metrics={"refund": [1, 0] * arms})

    refund = trial.arm("1").metrics["refund"]
    assert (refund.rewards, refund.mean, refund.lift.estimate) == approx((300, 0.3, 2))
    assert refund.interval[0] < 0.3 < refund.interval[1]
    assert refund.lift.interval[0] > 0
    assert trial.verdict.state == "running"


def test_the_policy_is_set_against_its_holdout_whatever_the_share_was():
    trial = Trial(holdout=0.1)
    for share, rate in [(0.5, 0.1), (0.1, 0.3)]:
        held, each = 10_000 * share, 5000 * (1 - share)
        groups = [("a", held, rate), ("a", each, rate), ("b", each, 2 * rate)]
        rows = [(arm, round(n * part), hit) for arm, n, p in groups for part, hit in [(p, 1), (1 - p, 0)]]
        trial.settle(rows, holdout=np.arange(6) < 2, holdout_share=share)

    holdout = trial.results.holdout
    assert (holdout.decisions, holdout.rewards, holdout.lift.estimate) == approx((6000, 800, 0.5))
    assert 0 < holdout.lift.interval[0] < 0.5 < holdout.lift.interval[1]
    assert trial.arm("b").lift.estimate == approx(1)
    assert not trial.warnings


def test_the_holdouts_lift_is_over_the_present_control_alone():
    def play(trial, control_clicks):
        rows = [(trial.results.control, control_clicks, 1), (trial.results.control, 5000 - control_clicks, 0)]
        rows += [("b", 1000, 1), ("b", 4000, 0)]
        return trial.settle(rows, holdout=np.arange(4) < 2, holdout_share=0.5).results.holdout

    trial = Trial(holdout=0.5)
    assert play(trial, 500).lift.estimate == approx(1)

    assert trial.change(control="b").results.holdout.lift is None
    holdout = play(trial, 1000)
    assert (holdout.decisions, holdout.lift.estimate) == (10_000, pytest.approx(0, abs=1e-9))


def test_the_state_stays_small_however_many_arms_come_and_go():
    trial = Trial(metrics={f"m{at}": {} for at in range(20)})
    for first in range(0, 200, 40):
        ids = [str(at) for at in range(first, first + 50)]
        trial.change(arms=ids).settle([(arm, 10, 1) for arm in ids])

    assert len(codec.encode(trial.experiment.knowledge.model(Comparison))) < 400_000


_VALUES = st.sampled_from([0, 1, -1, 1e50, -1e50, 1e-320, -5e-324, 1e-160]) | st.floats(-1e50, 1e50)
_ROWS = st.lists(st.tuples(st.sampled_from("abcz"), st.sampled_from([1, 30, 10**7]), _VALUES), min_size=1)


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.lists(_ROWS, max_size=3), st.sampled_from([0.25, 1e-12]))
def test_any_rewards_give_finite_and_ordered_results(batches, rare):
    trial = Trial("abc", reward=NUMERIC, metrics={"m": NUMERIC})
    for rows in batches:
        trial.settle(rows, {"a": 0.25, "b": rare, "c": 0.25, "z": 0.25}, metrics={"m": [-r[2] for r in rows]})

    results = trial.results
    json.dumps(results.model_dump(), allow_nan=False)
    for arm in results.arms:
        for bounds in filter(None, [arm.lift, arm.difference, arm.settled_mean]):
            low, high = bounds.interval
            assert low is None or low <= bounds.estimate
            assert high is None or high >= bounds.estimate
