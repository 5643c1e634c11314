from dataclasses import replace

import numpy as np
import pytest

from armwise_policies import codec
from armwise_policies.arms import Arm
from armwise_policies.events import Decisions, Events, Rewarded, Settled
from armwise_policies.experiment import Experiment
from armwise_policies.fields import MAX_LIVE_ARMS
from armwise_policies.settings import Settings
from armwise_policies.snapshot import Ask
from tests.policies.history import experiment_of, observe, probabilities

NUMERIC = {"kind": "numeric"}


def shown(ids, time=1.0, count=1):
    arms = [Arm(id=arm_id) for arm_id in ids]
    size = len(arms)
    return Decisions(arms=arms, arm=np.arange(size), time=np.full(size, time), count=np.full(size, count))


def paid(decisions, value=1.0, before=0.0):
    size = len(decisions.arm)
    return Rewarded(
        of=decisions, value=np.full(size, value), before=np.full(size, before), arrived=decisions.time + 1
    )


def test_the_arm_that_is_rewarded_more_is_served_more():
    experiment = Experiment(Settings(arms=["a", "b"]))
    rewards = [paid(shown("a", count=10)), paid(shown("b", count=60))]
    experiment.fold(Events(now=2, decided=shown("ab", count=500), rewarded=rewards))

    rng = np.random.default_rng(0)
    ask = Ask(experiment.settings.listed, np.array([[0, 1]]), size=1000)
    choices = experiment.snapshot(rng).decide(ask, rng)

    assert choices.arm.mean() > 0.95
    assert (choices.probability == choices.first_slot[0][choices.arm]).all()


def test_a_decision_is_pending_until_it_settles():
    experiment = Experiment(Settings())
    experiment.fold(Events(now=1, decided=shown("ab", count=5)))
    experiment.fold(Events(now=9, settled=Settled(of=shown("a", count=5), reward=np.zeros(1))))

    results = experiment.results()
    assert (results.decisions, results.pending) == (10, 5)


def test_the_cap_limits_the_total_of_one_decision():
    experiment = Experiment(Settings(reward={"kind": "numeric", "cap": 10}))
    rewards = [paid(shown("a"), 8), paid(shown("a"), 8, before=8)]
    experiment.fold(Events(now=2, decided=shown("a"), rewarded=rewards))

    assert experiment.results().reward_sum == 10


def recapped(old, new):
    """Arm a pays 1,000 one time in ten, and b always pays 5."""
    experiment = observe(
        experiment_of(reward=NUMERIC | {"cap": old}), 0, [1_000, 5], a=(900, 90), b=(900, 900)
    )
    experiment.configure(Settings(arms=["a", "b"], reward=NUMERIC | {"cap": new}))
    return experiment


@pytest.mark.parametrize(
    ("old", "new", "worth"), [(None, 10, 1), (10, None, 100), (10, 200, 20), (200, 10, 1)]
)
def test_after_a_change_of_cap_each_arm_is_worth_what_it_earns_under_the_new_one(old, new, worth):
    experiment = observe(recapped(old, new), 1, [1_000, 5], a=(900, 90), b=(900, 900))

    assert [arm.mean for arm in experiment.results().arms] == pytest.approx([worth, 5], rel=0.1)
    assert probabilities(experiment).argmax() == (worth < 5)
    assert experiment.results().decisions == 3_600


@pytest.mark.parametrize(("old", "new"), [(None, 1_000), (2_000, None), (10, 10)])
def test_a_cap_that_changes_no_reward_so_far_costs_no_evidence(old, new):
    assert recapped(old, new).results() == recapped(old, old).results()


def test_a_late_reward_from_under_a_higher_cap_teaches_within_todays():
    experiment = Experiment(Settings(reward=NUMERIC | {"cap": 10}))
    reward = replace(paid(shown("a", count=50), 1_000), cap=np.array([np.inf]))
    experiment.fold(Events(now=2, decided=shown("a", count=50), rewarded=[reward]))

    (arm,) = experiment.results().arms
    assert (arm.reward_sum, arm.mean) == (50_000, pytest.approx(10, rel=0.1))


def test_idle_arms_make_room_and_their_late_rewards_still_count():
    experiment = Experiment(Settings(arms=["listed"]))
    experiment.fold(Events(now=1, decided=shown(["listed", "idle"], time=1)))
    experiment.fold(Events(now=2, decided=shown(map(str, range(MAX_LIVE_ARMS - 1)), time=2)))
    experiment.fold(Events(now=3, decided=shown(["idle"], time=3), rewarded=[paid(shown(["idle"], time=1))]))

    results = experiment.results()
    by_id = {arm.arm: arm for arm in results.arms}
    assert len(by_id) == MAX_LIVE_ARMS
    assert (by_id["listed"].decisions, by_id["idle"].decisions, by_id["idle"].rewards) == (1, 1, 0)
    assert (results.retired.decisions, results.retired.rewards) == (2, 1)
    assert results.decisions == MAX_LIVE_ARMS + 2


def test_what_was_learned_survives_storage():
    experiment = Experiment(Settings(arms=["a", "b"]))
    experiment.fold(Events(now=2, decided=shown("ab", count=50), rewarded=[paid(shown("b", count=7))]))

    knowledge, totals = codec.decode(codec.encode([experiment.knowledge, experiment.totals]))

    assert Experiment(experiment.settings, knowledge, totals).results() == experiment.results()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"arms": ["a", {"id": "a"}]}, "named 2 times"),
        ({"arms": ["a"], "control": "b"}, "not among the arms"),
        ({"holdout": 0.1}, "need one"),
        ({"arms": [{"id": "a", "prior": {"mean": 3, "weight": 1}}]}, "from 0 to 1"),
        ({"reward": {"cap": 5}}, "cap applies to amounts"),
    ],
)
def test_settings_that_contradict_themselves_are_refused(given, cause):
    with pytest.raises(ValueError, match=cause):
        Settings.model_validate(given)
