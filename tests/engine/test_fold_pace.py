"""Which entries of the log are worth a fold of their own."""

import pytest

from armwise.engine.learning.learner import Learner


@pytest.fixture
async def folds(api, monkeypatch):
    """Whether a learner that is in no hurry would fold now. None runs by itself."""
    monkeypatch.setattr(Learner, "wake", lambda self: None)
    monkeypatch.setattr(Learner, "awake", True)
    await api.define()
    await api.choose(arms=["a", "b"])
    await api.results()

    async def ask():
        return (await api.engine.desks["e"].learner.tend("if_pressing")).has_work

    await api.engine.desks["e"].shelf.link.command("HSET", "armwise:{e}:meta", "leased_until", 0)
    return ask


async def test_a_few_decisions_wait_but_their_reward_does_not(api, folds):
    decision = await api.choose(arms=["a", "b"])
    assert not await folds()

    await api.reward(decision)
    assert await folds()


@pytest.mark.parametrize(("count", "arms"), [(64, ["a", "b"]), (1, ["a", "new"])])
async def test_many_decisions_or_a_new_arm_do_not_wait(api, folds, count, arms):
    await api.choose_many([{"arms": arms}] * count)
    assert await folds()


async def test_results_count_decisions_that_wait(api, folds):
    await api.choose(arms=["a", "b"])
    assert (await api.results())["decisions"] == 2
