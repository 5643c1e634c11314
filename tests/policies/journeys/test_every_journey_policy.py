import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armwise_policies import codec
from armwise_policies.arms import Arm
from armwise_policies.experiment import Experiment
from armwise_policies.fields import MAX_STATES
from armwise_policies.models.journeys import transitions
from armwise_policies.policies.journeys import plan
from armwise_policies.snapshot import Ask


def teach_funnel(script):
    """The coupon pays 0.2 at once. The tour pays nothing, but 0.8 go on to a checkout that pays 0.5."""
    for _ in range(4):
        script.pay(script.serve("landing", "coupon", 200), times=40, final=True)
        tours = script.serve("landing", "tour", 200)
        script.pay(script.serve("checkout", "form", 160, after=tours), times=80, final=True)
        script.wait(1)


def test_it_prefers_the_step_that_pays_later(scripted, kind):
    script = scripted(kind, discount=0.9, epsilon=0)
    teach_funnel(script)
    assert script.chances("landing", ["coupon", "tour"]) == [0, 1]


def test_results_give_each_states_best_arm_and_value_without_optimism(scripted, kind):
    script = scripted(kind, discount=0.9)
    teach_funnel(script)
    landing = script.states()["landing"]
    assert (landing.decisions, landing.best_arm) == (1600, "tour")
    assert landing.value == pytest.approx(0.8 * 0.9 * 0.5)


def test_a_change_of_policy_keeps_what_was_learned(scripted, kind):
    script = scripted("sarsa" if kind == "psrl" else "psrl")
    teach_funnel(script)
    script.switch(kind, epsilon=0)
    assert script.chances("landing", ["coupon", "tour"]) == [0, 1]


def test_arms_untried_in_the_state_go_first(scripted, kind):
    script = scripted(kind, epsilon=0, max_reward=1)
    script.serve("landing", "tour", 5, pays=1000)
    script.serve("checkout", "form")
    assert script.chances("landing", ["tour", "form", "new"]) == [0, 0.5, 0.5]
    assert script.chances("elsewhere", ["tour", "form"]) == [0.5, 0.5]


def test_each_request_is_drawn_with_the_probability_that_is_logged(scripted, kind):
    script = scripted(kind, epsilon=0.2)
    teach_funnel(script)
    arms = [Arm(id=arm) for arm in ("coupon", "tour", "form")]
    ask = Ask(arms, np.tile([[0, 1], [2, 0]], (2000, 1)), 4000, states=["landing", "checkout"] * 2000)

    arm, probability, _ = script.snapshot().decide(ask, np.random.default_rng(0))

    likely = arm[:, 0] == np.tile([1, 0], 2000)
    assert likely.mean() == pytest.approx(0.9, abs=0.02)
    assert probability[:, 0] == pytest.approx(np.where(likely, 0.9, 0.1))


def test_what_was_learned_survives_storage(scripted, kind):
    script = scripted(kind)
    teach_funnel(script)
    before, kept = script.worth(), script.experiment
    script.experiment = Experiment(kept.settings, *codec.decode(codec.encode([kept.knowledge, kept.totals])))
    assert script.worth() == before


def test_a_snapshot_is_left_alone_by_later_folds(scripted, kind):
    script = scripted(kind, epsilon=0)
    teach_funnel(script)
    snapshot = script.snapshot()
    script.serve("landing", "coupon", 5000, pays=9)
    script.serve("new", "arm")

    ask = Ask([Arm(id="coupon"), Arm(id="tour")], np.array([[0, 1]]), states=["landing"])
    assert snapshot.probabilities(ask).tolist() == [[0, 1]]
    assert set(snapshot.states) == {"landing", "checkout"}


def test_states_past_the_limit_are_served_but_not_kept(scripted, kind):
    script = scripted(kind)
    names = [str(each) for each in range(MAX_STATES + 5)]
    first = script.serve(names, "a", len(names))
    script.serve(names[::-1], "a", len(names), after=first, pays=1)

    assert set(script.snapshot().states) == set(names[:MAX_STATES])
    assert script.chances(names[-1], ["a", "b"]) == [0.5, 0.5]


def test_the_rarest_pairs_and_moves_make_room(scripted, kind, monkeypatch):
    for module, name in ((transitions, "MAX_PAIRS"), (transitions, "MAX_MOVES"), (plan, "MAX_PAIRS")):
        monkeypatch.setattr(module, name, 5)
    script = scripted(kind, epsilon=0)
    teach_funnel(script)
    rare = script.serve("landing", [f"rare {each}" for each in range(20)])
    script.serve([f"state {each}" for each in range(20)], "form", 20, after=rare)
    script.pay(rare, value=0.01)

    assert len(script.model.visits.pairs) == 5
    assert len(script.model.moves) <= 5
    assert script.chances("landing", ["tour", "unknown"]) == pytest.approx([0.95, 0.05])


def test_decisions_made_without_a_state_teach_nothing(scripted, kind):
    script = scripted(kind)
    script.serve(None, "a", 3, pays=1)
    assert script.states() == {}


steps = st.tuples(
    st.sampled_from("st"),
    st.sampled_from("ab"),
    st.sampled_from([0, 1, -1, 1e-300, 1e50, -1e50]),
    st.sampled_from([0, 1e-3, 1e7]),
    st.sampled_from(["step", "final", "abandon"]),
)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.lists(steps, min_size=1, max_size=6),
    st.sampled_from([0, 0.999]),
    st.sampled_from([None, 1e-9, 1e50]),
    st.sampled_from([None, 1e-3]),
)
def test_no_history_leaves_a_number_that_is_not_finite(scripted, kind, path, discount, max_reward, half_life):
    script, last = scripted(kind, half_life, discount=discount, max_reward=max_reward), None
    for state, arm, value, delay, end in path:
        last = script.serve(state, arm, after=last)
        script.wait(delay)
        script.pay(last, value, final=end == "final")
        if end == "abandon":
            script.abandon(last)
        last = last if end == "step" else None
        assert np.isfinite(script.worth()).all()
    assert sum(script.chances("s", "ab")) == pytest.approx(1)
    assert np.isfinite([each.value for each in script.states().values()]).all()
