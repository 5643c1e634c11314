import asyncio

from armwise.engine.learning.harvest import Harvest


async def test_a_fold_that_another_worker_overtakes_and_trims_behind_starts_again(world, monkeypatch):
    monkeypatch.setattr("armwise.engine.learning.learner.Learner.wake", lambda self: None)
    monkeypatch.setattr("armwise.engine.janitor.Janitor._visit", lambda self, desk: asyncio.sleep(0))
    quick, slow = await world.replica(log_megabytes=0), await world.replica(log_megabytes=0)
    await quick.define(arms=["a", "b"], reward={"window_seconds": 60})
    await slow.results()
    await quick.reward_many(await quick.choose_many(10))
    await world.advance(61)
    gather = Harvest.gather

    async def overtaken(*args, **named):
        monkeypatch.setattr(Harvest, "gather", gather)
        await quick.results()
        return await gather(*args, **named)

    monkeypatch.setattr(Harvest, "gather", overtaken)
    results = await slow.results()

    assert (results["decisions"], results["rewards"], results["pending"]) == (10, 10, 0)


async def test_a_reward_id_is_not_mistaken_for_a_metric_and_its_id(api):
    await api.define(arms=["a"], reward={"kind": "numeric"}, metrics={"refund": {"kind": "numeric"}})
    decision = await api.choose()

    assert await api.reward(decision, metric="refund", reward_id="17", value=5) == "accepted"
    assert await api.reward(decision, reward_id="refund:17", value=5) == "accepted"
