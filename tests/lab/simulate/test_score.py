from math import log

import numpy as np
import pytest

from armwise_lab.simulate.case import Case, Outcome
from armwise_lab.simulate.score import Score, lai_robbins
from armwise_lab.simulate.summary import summarise
from armwise_lab.simulate.world import World

TOES = np.array([0.95, 0.90, 0.10])


def outcome_of(arms):
    score = Score(World(arms={"means": TOES.tolist()}, epsilon=0.05))
    for arm in arms:
        score.add(np.eye(3, dtype=int)[[arm - 1]], TOES)
    return score.outcome()


def test_broken_toes_in_turn_has_the_lectures_regrets_and_one_mistake():
    outcome = outcome_of([1, 2, 3, 1, 2])
    assert np.diff(outcome.curve, prepend=0) == pytest.approx([0, 0.05, 0.85, 0, 0.05])
    assert (outcome.mistakes, outcome.shares.tolist()) == (1, [0.4, 0.4, 0.2])


def test_broken_toes_after_one_bad_start_has_one_regret():
    outcome = outcome_of([3, 1, 1, 1, 1])
    assert (outcome.curve[-1], outcome.mistakes) == (pytest.approx(0.85), 1)


def test_a_slate_is_judged_against_the_best_arms_in_the_best_slots():
    score = Score(World(arms={"means": TOES.tolist()}, slots=[1, 0.5]))
    score.add(np.array([[0, 1, 0], [1, 0, 0]]), TOES)
    assert score.outcome().curve[-1] == pytest.approx((0.95 + 0.45) - (0.90 + 0.475))


def test_the_lai_robbins_bound_divides_each_gap_by_its_divergence():
    means = np.array([0.5, 0.25])
    binary, normal = (
        World(arms={"means": means.tolist()}, reward={"kind": kind}) for kind in ("binary", "normal")
    )
    assert lai_robbins(binary, means, 100) == pytest.approx(
        0.25 * log(100) / (0.25 * log(0.5) + 0.75 * log(1.5))
    )
    assert lai_robbins(normal, means, 100) == pytest.approx(8 * log(100))


def test_runs_are_summed_up_by_their_mean_its_interval_and_the_worst():
    class Given(Case):
        play = None

    runs = {
        name: [Outcome(10, np.array([size * each])) for each in (1, 2, 3)]
        for name, size in (("a", 2), ("b", 1))
    }
    _, row = summarise(Given(name="given", runs=3, policies={}, bayesian=True), runs).policies

    assert (row.mean, row.bayesian_regret, row.worst_percent, row.share_of_first) == (2, 2, 3, 0.5)
    assert row.interval == pytest.approx((2 - 4.303 / 3**0.5, 2 + 4.303 / 3**0.5), abs=0.001)
