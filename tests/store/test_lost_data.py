import asyncio

import pytest

from armwise.store.keys import Keys
from armwise.store.log import Log
from armwise.store.registry import Registry


@pytest.fixture
def store_kind():
    return "redis"


async def test_ids_that_an_older_store_never_had_match_none_of_its_new_decisions(world, api):
    await api.define(arms=["a", "b"])
    kept = await api.choose_many(5)
    await api.results()
    backup = await world.dump()
    lost = await api.choose_many(5)
    await api.results()

    await world.restore(backup)
    new = await api.choose_many(10)

    assert await api.reward_many(lost + kept + new) == ["unknown"] * 5 + ["accepted"] * 15
    results = await api.results()
    assert (results["decisions"], results["rewards"]) == (15, 15)
    assert 'armwise_store_errors_total{kind="rewound"} 0.0' not in (await api.get("/metrics")).text


async def test_an_emptied_store_is_not_taken_for_a_deletion(world, api):
    await api.define(arms=["a", "b"])
    old = await api.choose()

    await world.redis.flushall()

    assert (await api.choose())["mode"] == "degraded"
    assert await api.reward(old) == "unknown"
    assert 'armwise_store_errors_total{kind="emptied"} 0.0' not in (await api.get("/metrics")).text
    await api.define(arms=["a", "b"])
    assert (await api.choose())["mode"] == "policy"
    assert await api.reward(old) == "unknown"


@pytest.mark.parametrize(("reader", "question"), [(Log, "poll"), (Registry, "identity"), (Registry, "has")])
@pytest.mark.parametrize("reopened", [False, True])
async def test_nor_is_one_that_is_emptied_between_two_questions(
    world, monkeypatch, reader, question, reopened
):
    monkeypatch.setattr("armwise.engine.janitor.Janitor.run", lambda self: asyncio.sleep(0))
    api = await world.replica()
    await api.define(arms=["a", "b"])
    if reader is Registry:  # As in a Cluster, where the experiment's shard can go before that of the names.
        await world.redis.delete(Keys("e").meta)
    ask = getattr(reader, question)

    async def answered_just_before(*args):
        monkeypatch.setattr(reader, question, ask)
        answer = await ask(*args)
        await world.redis.flushall()
        if reopened:
            await api.engine.janitor.open_store()
        return answer

    monkeypatch.setattr(reader, question, answered_just_before)
    await api.get("/experiments/e/results")

    assert (await api.get("/experiments/e/results")).status_code == 503
    assert (await api.choose())["mode"] == "degraded"
