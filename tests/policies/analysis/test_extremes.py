import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armwise_policies.analysis.extremes import Extremes


def empty(arms):
    return Extremes().arranged(np.full(arms, -1))


def unseen(sizes):
    """Of (arms, amounts)."""
    extremes = empty(len(sizes))
    extremes.add(np.arange(len(sizes)).repeat(sizes.shape[1]), sizes.ravel(), np.ones(sizes.size, int))
    return extremes.unseen(extremes.count, alpha=0.025)


_ROW = st.tuples(st.integers(0, 2), st.integers(-9, 99), st.sampled_from([1, 2, 1000]))


@settings(deadline=None, derandomize=True)
@given(st.lists(st.lists(_ROW, min_size=1).map(sorted), max_size=4))
def test_the_largest_amounts_are_kept_however_they_come(batches):
    extremes = empty(3)
    for rows in batches:
        extremes.add(*np.array(rows).T)

    for arm, kept in enumerate(extremes.largest):
        paid = [
            size
            for rows in batches
            for at, size, count in rows
            if at == arm and size > 0
            for _ in range(count)
        ]
        assert kept[kept > 0].tolist() == sorted(paid, reverse=True)[:64]
        assert extremes.count[arm] == len(paid)


@pytest.mark.parametrize("amounts", [20, 200, 2000])
@pytest.mark.parametrize("shape", [1.1, 1.5, 3])
def test_what_is_seen_and_unseen_covers_a_pareto_mean(shape, amounts):
    sizes = 1 + np.random.default_rng(0).pareto(shape, (200, amounts))
    errors = 3 * sizes.std(axis=1) * np.sqrt(amounts)

    upper = sizes.sum(axis=1) + np.maximum(unseen(sizes), errors)
    assert np.mean(upper < amounts * shape / (shape - 1)) <= 0.025


def test_a_tail_that_is_seen_to_end_hides_nothing():
    prices = np.repeat([[1.0, 1000.0]], [500, 40], axis=1)
    assert unseen(prices) == pytest.approx(0, abs=1e-6)


def test_an_arm_takes_its_amounts_along_when_it_moves():
    extremes = empty(2)
    extremes.add(np.array([0, 1]), np.array([3.0, 5.0]), np.array([1, 2]))

    moved = extremes.arranged(np.array([1, -1, 0]))
    assert moved.largest[:, :2].tolist() == [[5, 5], [0, 0], [3, 0]]
    assert moved.count.tolist() == [2, 0, 1]
