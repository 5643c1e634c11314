from dataclasses import replace

import numpy as np
import pytest

from armwise_lab.evaluate.candidates import candidate
from armwise_lab.evaluate.report import evaluate, judge
from armwise_policies.policies import POLICIES
from benchmarks.evaluate import covered
from benchmarks.logs import Watched, World


def log_of(**world):
    return World(**world).log(np.random.default_rng(1))


@pytest.mark.parametrize("kind", [kind for kind, policy in POLICIES.items() if not policy.journey])
def test_every_served_policy_is_estimated_near_what_it_truly_earns(kind):
    log, means = log_of(rows=6000, arms=3, rate=0.3, segments=2)
    watched = Watched(candidate(kind, log, None, np.random.default_rng(0)), means)
    estimates = judge(log, [watched], batch=200).policies[0].estimates
    assert len(estimates) == 4
    for found in estimates.values():
        assert found.estimate == pytest.approx(watched.truth, abs=0.04)


@pytest.mark.parametrize("world", [World(2000, logger="skewed", rate=0.02), World(2000, revenue=1)])
def test_intervals_cover_the_truth(world):
    hits = covered(world, "uniform", runs=100)
    assert len(hits) == 4
    assert min(map(sum, hits.values())) >= 90  # A true 95% falls short of this in 1 trial of 100.


def test_a_greedy_policy_does_not_get_the_logs_exploration_for_free():
    log, _ = log_of(rows=100, arms=2)
    log = replace(log, reward=1.0 + (log.place != log.place[0]))  # The first arm is worse, but beats 0.
    (judged,) = evaluate(log, ["greedy"], batch=1).policies
    assert judged.estimates["self_normalised"].estimate == 1


def test_a_policys_figures_do_not_depend_on_its_company():
    log, _ = log_of(rows=1000, arms=3)
    alone, among = evaluate(log, ["thompson"], batch=100), evaluate(log, ["ucb", "thompson"], batch=100)
    assert alone.policies[0] == among.policies[1]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda log: replace(log, place=log.place * 0, probability=np.ones(len(log))), "75% of its choices"),
        (lambda log: replace(log, probability=log.probability / 2), "average 2.00"),
        (lambda log: replace(log, probability=np.r_[1e-6, log.probability[1:]]), "worth 1 rows"),
    ],
)
def test_a_log_that_cannot_support_an_estimate_gives_the_reason_instead(spoil, reason):
    (judged,) = evaluate(spoil(log_of(rows=2000, arms=4)[0]), ["uniform"]).policies
    assert reason in judged.unsupported
    assert not judged.estimates


def test_a_small_blind_spot_widens_the_intervals_enough_to_hold_the_truth():
    log, _ = log_of(rows=20_000, arms=10)
    never_the_last = np.arange(len(log)) % 9
    reward = (np.arange(len(log)) % 10 == 0) * 1.0
    log = replace(log, place=never_the_last, probability=np.full(len(log), 1 / 9), reward=reward)
    (judged,) = evaluate(log, ["uniform"]).policies
    assert "10% of its choices" in judged.warning
    for found in judged.estimates.values():  # The unseen arm may earn from 0 to four times the others.
        assert found.interval[0] < 0.09 < 0.13 < found.interval[1]
