"""Every policy for single decisions, crossed with every kind of request and of environment."""

from dataclasses import replace

import numpy as np
import pytest

from armwise_lab.simulate.bandit import BanditCase
from armwise_lab.simulate.case import Request
from armwise_policies.policies import POLICIES
from tests.policies.history import ask_all, experiment_of, observe

SIZE = 6000
OPTIONS = {
    **{kind: {"kind": kind} for kind, policy in POLICIES.items() if not policy.journey},
    "optimistic greedy": {"kind": "greedy", "optimistic_start": 1},
    "decaying epsilon": {"kind": "epsilon_greedy", "epsilon": 0.5, "decay_decisions": 300},
    "gaussian thompson": {"kind": "thompson", "posterior": "gaussian"},
}
SERVED = OPTIONS | {
    "beta thompson": {"posterior": "beta"},
    "weights": {"kind": "fixed", "weights": {"a": 5, "b": 3, "c": 2, "d": 0}},
}
ARMS = {"means": [0.1, 0.2, 0.6, 0.15]}
WORLDS = {
    "prompt": {},
    "late": {"feedback": {"delay": 2}},
    "uploads": {"feedback": {"delay": 1, "every": 4}},
    "stall": {"feedback": {"stall": (5, 12)}},
    "swing": {"change": {"swing": 0.5, "swing_periods": 12}},
    "drift": {"change": {"drift": 0.03}},
    "turnover": {"arms": {"count": 6, "beta": (1, 3)}, "change": {"turnover": 0.02}},
    "slates": {"arms": {"means": [0.1, 0.2, 0.6, 0.15, 0.5, 0.1]}, "slots": [1, 0.4]},
    "normal": {"reward": {"kind": "normal", "deviation": 0.5}},
    "revenue": {"reward": {"kind": "revenue", "amount": 1, "deviation": 0.5}},
}


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("policy", OPTIONS)
def test_a_policy_that_explores_beats_an_even_split(policy, world):
    given = {"arms": ARMS, "periods": 30, "traffic": 100, **WORLDS[world]}
    case = BanditCase.of(given, Request(), name=world, runs=1, policies={})
    ours, even = (
        case.play({"policy": options}, 0, *np.random.default_rng(1).spawn(2))
        for options in (OPTIONS[policy], OPTIONS["fixed"])
    )

    assert ours.decisions == 3000
    assert ours.curve[-1] >= 0
    if policy not in ("fixed", "greedy"):
        assert ours.curve[-1] < 0.8 * even.curve[-1]


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("shared", [True, False], ids=["one offer", "an offer each"])
@pytest.mark.parametrize("policy", SERVED)
def test_arms_are_served_as_often_as_their_probabilities_say(policy, shared, count):
    rng = np.random.default_rng(0)
    experiment = observe(
        experiment_of("abcd", policy=SERVED[policy]), a=(40, 8), b=(40, 8), c=(30, 5), d=(9, 1)
    )
    ask, snapshot = ask_all(experiment, size=SIZE, count=count), experiment.snapshot(rng)
    if not shared:
        ask = replace(ask, size=SIZE // 3, offers=rng.permuted(ask.offers.repeat(SIZE // 3, axis=0), axis=1))
    choices = snapshot.decide(ask, rng)

    assert all(len(set(slate)) == count for slate in choices.arm.tolist())
    assert (choices.probability > 0).all()
    for arms, stated in zip(choices.arm.T, choices.probability.T, strict=True):
        often = np.bincount(arms, minlength=4) > 0.1 * ask.size
        # Weighted by 1 / probability, the decisions that served an arm stand for all decisions.
        assert np.bincount(arms, 1 / stated, 4)[often] / ask.size == pytest.approx(1, abs=0.2)
