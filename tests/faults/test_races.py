import asyncio

from armwise.engine.learning.harvest import Harvest
from armwise.store.definitions import Definitions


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


async def test_an_experiment_made_again_while_another_worker_looks_is_not_taken_for_lost(world, monkeypatch):
    monkeypatch.setattr("armwise.engine.janitor.Janitor._visit", lambda self, desk: asyncio.sleep(0))
    admin, other = await world.replica(), await world.replica()
    await admin.define(arms=["a"])
    await other.results()
    await admin.delete("/experiments/e")
    being_deleted = Definitions.being_deleted

    async def made_again(*args):
        monkeypatch.setattr(Definitions, "being_deleted", being_deleted)
        await admin.define(arms=["b"])
        return False

    monkeypatch.setattr(Definitions, "being_deleted", made_again)

    assert [arm["arm"] for arm in (await other.results())["arms"]] == ["b"]
    assert await other.reward(await admin.choose()) == "accepted"
    assert 'armwise_store_errors_total{kind="emptied"} 0.0' in (await other.get("/metrics")).text
