import pytest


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
