import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from armwise_lab.evaluate.estimators import Sample, extreme_rewards


def sample(weight, reward, decision=None):
    reward = np.array(reward, float)
    decision = np.arange(len(reward)) if decision is None else np.array(decision)
    return Sample(np.array(weight, float), reward, decision, extreme_rewards(reward))


def test_estimates_agree_with_paper():
    rows = sample([2, 0, 0.5, 0.5], [1, 1, 0, 1])
    assert rows.ips().estimate == 2.5 / 4
    assert rows.self_normalised().estimate == 2.5 / 3
    assert rows.doubly_robust(np.full(4, 0.5), np.full(4, 0.25)).estimate == 0.25 + (1 - 0.25 + 0.25) / 4
    assert rows.effective_size == 9 / 4.5


@pytest.mark.parametrize(("clicks", "rows"), [(3, 100), (46, 10_000), (500, 1_000), (0, 200), (97, 100)])
def test_the_interval_of_unweighted_clicks_is_clopper_and_pearsons(clicks, rows):
    low, high = stats.binomtest(clicks, rows).proportion_ci()
    interval = sample(np.ones(rows), np.arange(rows) < clicks).ips().interval
    assert interval == pytest.approx((low, high), abs=0.02 * (high - low))


def test_rows_that_only_repeat_their_decision_add_no_precision():
    reward = np.arange(1000) % 3 == 0
    once = sample(np.ones(1000), reward).ips()
    thrice = sample(np.ones(3000), reward.repeat(3), np.arange(1000).repeat(3)).ips()
    assert thrice.interval == pytest.approx(once.interval)


def test_replay_on_a_uniform_log_keeps_just_the_matching_rows():
    assert sample([3, 0, 0, 3], [1, 2, 3, 4]).matched(np.random.default_rng(0)).reward.tolist() == [1, 4]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.floats(1e-6, 1e6), st.floats(-1e50, 1e50)), min_size=2, max_size=40))
def test_an_interval_is_finite_and_holds_its_estimate(rows):
    rows = sample(*zip(*rows, strict=True))
    for found in (rows.ips(), rows.self_normalised()):
        low, high = found.interval
        assert -np.inf < low <= found.estimate <= high < np.inf
