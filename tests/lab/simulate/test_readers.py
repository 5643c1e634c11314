import numpy as np
import pytest

from armwise_lab.simulate.readers import Readers
from armwise_lab.simulate.truth import Truth
from armwise_lab.simulate.world import World


def events_of(periods, busy=1, **fields):
    """One arm at 50% is shown 1,000 times in each of the first `busy` periods, which last a second."""
    world, rng = World(arms={"means": [0.5]}, period_seconds=1, **fields), np.random.default_rng(0)
    truth = Truth(world, (), 0, rng)
    readers = Readers(world, truth.arms, True, rng)
    return [
        readers.visit(
            np.array([[1000 * (at < busy)]]), truth.live, truth.advance(at, 1), truth.amounts, at, at + 1
        )
        for at in range(periods)
    ]


def rewards(events):
    return sum(part.of.count @ part.value for part in events.rewarded)


def test_delays_have_their_mean_and_every_reward_is_in_before_its_decision_settles():
    events = events_of(150, busy=100, feedback={"delay": 3, "window": 40})
    parts = [part for each in events for part in each.rewarded]
    delays = np.concatenate([part.arrived - part.of.time for part in parts])
    settled = [each.settled for each in events if each.settled]

    assert delays.mean() == pytest.approx(3, rel=0.05)
    assert sum(part.of.count.sum() for part in settled) == 100_000
    assert sum(part.of.count @ part.reward for part in settled) == sum(map(rewards, events))
    assert sum(map(rewards, events)) == pytest.approx(50_000, rel=0.02)


@pytest.mark.parametrize(
    ("feedback", "periods"),
    [({"every": 3}, [3, 6]), ({"stall": (1, 5)}, [1, 5, 6]), ({}, [1, 2, 3, 4, 5, 6])],
)
def test_rewards_are_handed_over_only_when_the_pipeline_runs(feedback, periods):
    events = events_of(6, busy=6, feedback=feedback)
    assert [at for at, each in enumerate(events, start=1) if rewards(each)] == periods


def test_revenue_has_the_mean_amount_asked_for():
    (events,) = events_of(1, reward={"kind": "revenue", "amount": 20, "deviation": 0.5})
    assert rewards(events) == pytest.approx(1000 * 0.5 * 20, rel=0.1)
