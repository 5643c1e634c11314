import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armwise_policies.models.journeys.mdp import Mdp


def dense(reward, moves, discount):
    states, arms = reward.shape
    source, target = moves.reshape(-1, states).nonzero()
    return Mdp(
        discount=discount,
        floor=np.full(states, -np.inf),
        state=np.arange(states).repeat(arms),
        offered=np.ones(reward.size, bool),
        reward=reward.ravel(),
        stay=np.zeros(reward.size),
        source=source,
        target=target,
        chance=moves.reshape(-1, states)[source, target],
    )


@settings(max_examples=40, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 12), st.integers(1, 4), st.sampled_from([0, 0.5, 0.95, 0.999]))
def test_the_solution_meets_bellmans_equation(seed, states, arms, discount):
    rng = np.random.default_rng(seed)
    reward, moves = rng.normal(size=(states, arms)), rng.dirichlet(np.full(states, 0.1), (states, arms))
    worth = dense(reward, moves, discount).solve().reshape(states, arms)
    assert worth == pytest.approx(reward + discount * moves @ worth.max(axis=1), abs=1e-6)


def test_a_reward_is_carried_down_a_chain_of_a_hundred_states():
    reward, moves = np.zeros((100, 2)), np.zeros((100, 2, 100))
    reward[:, 1], reward[-1, 0] = 0.01, 1
    moves[np.arange(99), 0, np.arange(1, 100)] = 1
    assert dense(reward, moves, 0.99).solve()[0] == pytest.approx(0.99**99)


def test_rewards_on_their_way_are_not_failures(scripted):
    script = scripted("psrl")
    old = script.serve("s", "a", 1000)
    script.wait(60)
    script.pay(old, times=500)
    script.serve("s", "a", 9000)
    assert script.states()["s"].value == pytest.approx(0.5)


def test_steps_on_their_way_are_not_journeys_given_up(scripted):
    script = scripted("psrl", discount=0.5)
    old = script.serve("s", "a", 1000)
    script.wait(60)
    script.serve("t", "a", 500, after=old, pays=1)
    script.serve("s", "a", 9000)
    assert script.states()["s"].value == pytest.approx(0.5 * 0.5)


def test_a_journey_given_up_counts_long_before_its_window_closes(scripted):
    script = scripted("psrl", discount=0.5)
    script.serve("t", "a", after=script.serve("s", "b"), pays=1)
    first = script.serve("s", "a", 1000)
    script.wait(60)
    script.serve("t", "a", 1000, after=first, pays=1)
    script.serve("s", "a", 3000)
    script.wait(600)
    assert script.model.visits.evidence().onward[1] == pytest.approx(0.25, abs=1e-3)


def test_a_closed_window_overrules_the_expected_delay(scripted):
    script = scripted("psrl")
    old = script.serve("s", "a", 100)
    script.wait(1000)
    script.pay(old)
    script.abandon(old)
    script.abandon(script.serve("s", "a", 300))
    assert script.states()["s"].value == pytest.approx(0.25)


def test_a_reward_far_later_than_usual_counts_in_full(scripted):
    script = scripted("psrl")
    script.pay(script.serve("s", "quick", 100), times=30)
    slow = script.serve("s", "slow", 100)
    script.wait(10_000)
    assert script.states()["s"].best_arm == "quick"
    script.pay(slow, times=60)
    assert (script.states()["s"].best_arm, script.states()["s"].value) == ("slow", pytest.approx(0.6))


def test_old_evidence_fades_by_its_half_life(scripted):
    script = scripted("psrl", half_life_seconds=10)
    script.serve("s", "a", 100, pays=4)
    script.wait(10)
    script.serve("s", "a", 100, pays=1)
    assert script.states()["s"].value == pytest.approx((50 * 4 + 100 * 1) / 150)


def test_one_lucky_visit_does_not_make_the_best_arm(scripted):
    script = scripted("psrl")
    script.serve("s", "lucky", pays=1)
    script.pay(script.serve("s", "steady", 100), times=70)
    assert script.states()["s"].best_arm == "steady"


def test_an_arm_that_is_no_longer_offered_stops_adding_to_its_state(scripted):
    script = scripted("rmax", visits=5, discount=0.5, max_reward=1)
    script.serve("t", "withdrawn")
    script.serve("t", "kept", 5, after=script.serve("s", "kept", 5), pays=0.5)
    assert script.worth()[-1] == pytest.approx(0.5 * 2)
    for _ in range(100):
        script.serve("t", "kept", pays=0.5)
    assert script.worth()[-1] == pytest.approx(0.5 * 0.5)


def test_an_arm_that_takes_a_retired_arms_row_starts_afresh(scripted, kind):
    script = scripted(kind, epsilon=0)
    script.serve("t", "b", 5, after=script.serve("s", "a", 5, pays=1))
    script.serve("s", "b", 5, pays=1)
    script.model.forget(np.array([0]))
    assert script.chances("s", "ab") == [1, 0]
    assert len(script.model.moves) == 0
