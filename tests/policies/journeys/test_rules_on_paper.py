import math

import numpy as np
import pytest
from scipy import stats

from armwise_policies.models.journeys import returns


def test_rmax_takes_a_pair_for_the_best_until_it_has_its_visits(scripted):
    script = scripted("rmax", visits=3, discount=0.9, max_reward=2)
    script.serve("s", "a", 2, pays=1)
    assert script.worth() == pytest.approx([20])
    script.serve("s", "a", pays=1)
    assert script.worth() == pytest.approx([1])


def test_mbie_eb_adds_its_bonus_at_every_step(scripted):
    script = scripted("mbie_eb", bonus=0.4, discount=0.5, max_reward=10)
    script.serve("t", "a", 4, after=script.serve("s", "a", 16), pays=3)
    last = 3 + 4 / 2
    assert script.worth() == pytest.approx([4 / 4 + 0.5 * (4 / 16) * last, last])


def test_mbie_eb_derives_the_papers_bonus_from_delta(scripted):
    script = scripted("mbie_eb", delta=0.1, discount=0.9, max_reward=1)
    script.serve("s", "a", 25)
    assert script.worth() == pytest.approx([math.sqrt(math.log(2 * 25 / 0.1) / 2) / 0.1 / 5])


def two_ways_on(script):
    """Nine journeys go from s to the worse arm of t. With the made-up visit, t's arms are worth 1 and 0.2."""
    script.serve("t", "good", 9, pays=8 / 9)
    script.serve("t", "bad", 9, after=script.serve("s", "good", 9))
    return script.worth()[-1]


def test_q_learning_backs_up_the_best_next_arm(scripted):
    worth = two_ways_on(scripted("q_learning", discount=0.5, max_reward=1))
    assert worth == pytest.approx((9 * 0.5 * 1 + 2) / 10)


def test_sarsa_backs_up_the_arm_served_next(scripted):
    worth = two_ways_on(scripted("sarsa", discount=0.5, max_reward=1))
    assert worth == pytest.approx((9 * 0.5 * 0.2 + 2) / 10)


def test_the_count_bonus_falls_with_the_root_of_the_visits(scripted):
    script = scripted("q_learning", discount=0.5, max_reward=1, bonus=0.6)
    script.serve("s", "a", 9)
    assert script.worth() == pytest.approx([2 / 10 + 0.6 / 3])


@pytest.mark.parametrize(("learning_rate", "step"), [(0.75, 0.75), (None, (2 + 1) / (2 + 2))])
def test_the_second_backup_moves_by_the_learning_rate(scripted, learning_rate, step):
    script = scripted("q_learning", discount=0.5, max_reward=1, learning_rate=learning_rate)
    for state, pays in (("low", 0), ("high", 8 / 9)):
        script.serve(state, "a", 8, pays=pays)
        script.serve(state, "a", after=script.serve("s", "a"), pays=pays)
    ahead = 0.2 + step * (1 - 0.2)
    assert script.worth()[1] == pytest.approx((2 * 0.5 * ahead + 2) / 3)


def test_monte_carlo_credits_a_late_reward_to_every_earlier_step(scripted):
    script = scripted("monte_carlo", discount=0.5, max_reward=8)
    steps = [script.serve("s", "a")]
    steps.append(script.serve("t", "a", after=steps[0], pays=2))
    steps.append(script.serve("u", "a", after=steps[1]))
    script.wait(5)
    script.pay(steps[2], 8, final=True)
    script.wait(500)
    expected = [(each + 16) / 2 for each in (1 + 2, 2 + 4, 8)]
    assert script.worth() == pytest.approx(expected)

    for step in steps:
        script.abandon(step)
    assert script.worth() == pytest.approx(expected)
    assert len(script.model.action_values.steps) == 0


def test_monte_carlo_follows_a_fair_sample_of_many_open_journeys(scripted):
    script = scripted("monte_carlo", discount=0.5, max_reward=1)
    last = script.serve("t", "a", 20_000, after=script.serve("s", "a", 40_000))
    script.pay(last, times=10_000)
    script.wait(1)
    assert len(script.model.action_values.steps) == returns.MAX_FOLLOWED
    assert script.worth() == pytest.approx([0.5 * 0.5 * 0.5, 0.5], rel=0.1)


def test_psrl_keeps_its_draw_for_an_episode(scripted):
    script = scripted("psrl", episode=20)
    script.pay(script.serve("s", "a", 10), times=5)
    drawn = script.worth()[0]
    script.serve("elsewhere", "a", 9)
    assert script.worth()[0] == drawn
    script.serve("elsewhere", "a")
    assert script.worth()[0] != drawn


def test_psrl_draws_a_click_rate_about_as_from_a_beta(scripted):
    script = scripted("psrl", discount=0)
    states = [str(each) for each in range(1000)]
    script.serve(states * 80, "a", 80_000)
    script.serve(states * 20, "a", 20_000, pays=1)
    shares = [0.05, 0.5, 0.95]
    assert np.quantile(script.worth(), shares) == pytest.approx(stats.beta.ppf(shares, 21, 80), abs=0.01)


@pytest.mark.parametrize(("visits", "tried"), [(30, (0.2, 0.6)), (1000, (0, 0.01))])
def test_psrl_takes_long_to_give_up_a_last_step_that_has_never_paid(scripted, visits, tried):
    script = scripted("psrl", discount=0)
    script.serve([str(each) for each in range(200)] * visits, "a", 200 * visits)
    script.serve("elsewhere", "a", 10, pays=10)
    assert tried[0] <= np.mean(np.array(script.worth()[:-1]) > 3) <= tried[1]


def test_psrl_draws_the_chance_of_going_on_about_as_from_a_beta(scripted):
    script = scripted("psrl", discount=0.5, max_reward=1)
    states = [str(each) for each in range(900)]
    script.serve("end", "a", 27_000, after=script.serve(states * 100, "a", 90_000), pays=1)
    shares = [0.05, 0.5, 0.95]
    drawn = np.quantile(script.worth()[:-1], shares) / 0.5
    assert drawn == pytest.approx(stats.beta.ppf(shares, 30, 70), abs=0.015)
