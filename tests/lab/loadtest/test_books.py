import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armwise_lab.loadtest.books import Books, Click
from armwise_lab.loadtest.meter import Histogram


def results(**arms):
    rows = [{"arm": arm, "decisions": shown, "rewards": won} for arm, (shown, won) in arms.items()]
    shown, won = map(sum, zip(*arms.values(), strict=True))
    return {"decisions": shown, "rewards": won, "reward_sum": float(won), "arms": rows}


def books(*outcomes, recorded=True, in_doubt=0):
    """Five decisions for each of a and b, and one click on a with these tries. `...` had no reply."""
    made, click = Books(decisions_in_doubt=in_doubt), Click("id", "a", recorded)
    made.decisions.update(a=5, b=5)
    for outcome in outcomes:
        made.sending(click)
        if outcome is not ...:
            made.answered(click, outcome)
    return made


@pytest.mark.parametrize(
    ("tries", "allowed"),
    [
        (["accepted"], [1]),
        (["accepted", "duplicate"], [1]),
        (["duplicate", "accepted"], [1]),
        ([..., "duplicate"], [1]),
        (["accepted", ...], [1]),
        (["accepted", "expired"], [1]),
        ([...], [0, 1]),
        ([..., "expired"], [0, 1]),
        ([None], [0]),
        (["expired"], [0]),
        (["accepted", "accepted"], []),
        (["unknown"], []),
        (["ignored"], []),
    ],
)
def test_a_reward_is_in_doubt_only_while_no_try_has_told(tries, allowed):
    assert [won for won in range(3) if books(*tries).audit(results(a=(5, won), b=(5, 0))).balanced] == allowed


def test_the_reward_of_a_degraded_decision_must_be_ignored():
    assert books(..., "ignored", recorded=False).audit(results(a=(5, 0), b=(5, 0))).exact
    assert not books("accepted", recorded=False).audit(results(a=(5, 0), b=(5, 0))).balanced


@given(st.integers(3, 9), st.integers(3, 9), st.integers(0, 3))
def test_the_service_may_be_ahead_by_the_doubtful_decisions_on_any_arms_and_never_behind(a, b, in_doubt):
    audit = books(in_doubt=in_doubt).audit(results(a=(a, 0), b=(b, 0)))
    assert audit.balanced == (a >= 5 and b >= 5 and a + b - 10 <= in_doubt)
    assert audit.exact == (a == b == 5)


def test_a_reward_on_the_wrong_arm_is_found_though_the_totals_agree():
    assert books("accepted").audit(results(a=(5, 0), b=(5, 1))).differences == [
        "rewards of a: the service has 0, the driver 1",
        "rewards of b: the service has 1, the driver 0",
    ]


@given(st.lists(st.floats(1e-5, 100), min_size=1), st.sampled_from([25, 50, 75, 100]))
def test_a_percentile_is_at_most_one_percent_too_high(latencies, percent):
    histogram = Histogram()
    for seconds in latencies:
        histogram.add(seconds)
    exact = np.percentile(latencies, percent, method="inverted_cdf")
    assert exact * (1 - 1e-12) <= histogram.percentile(percent) <= exact * 1.0101
