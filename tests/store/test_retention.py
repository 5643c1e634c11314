import pytest

from armwise.store.keys import Keys


async def keys_of(world):
    return {key.decode().removeprefix("armwise:{e}:") for key in await world.redis.keys("armwise:{e}:*")}


async def test_settled_decisions_go_with_all_their_keys_and_the_totals_stay(world):
    api = await world.replica(log_megabytes=0)
    await api.define(arms=["a", "b"], reward={"window_seconds": 60})
    await api.reward_many(await api.choose_many(300))
    await world.advance(61)

    results = await api.results()

    assert (results["decisions"], results["rewards"], results["pending"]) == (300, 300, 0)
    assert await keys_of(world) == {"meta", "history", "log", "state"}
    assert await world.redis.xlen(Keys("e").log) == 0
    assert await api.reward(await api.choose()) == "accepted"


async def test_open_decisions_are_kept_whatever_the_cap(world):
    api = await world.replica(log_megabytes=0)
    await api.define(arms=["a"], reward={"window_seconds": 60})
    await api.choose_many(10)
    await world.advance(40)
    young = await api.choose_many(10)
    await api.reward(young[0])
    await world.advance(40)
    await api.results()

    assert await api.reward_many(young[:2]) == ["duplicate", "accepted"]
    assert len(await api.lines()) == 10


async def test_an_export_is_told_when_its_cursor_has_fallen_behind(world):
    api = await world.replica(log_megabytes=0)
    await api.define(arms=["a"], reward={"window_seconds": 60})
    await api.reward_many(await api.choose_many(3))
    first, _, last = await api.lines()
    await world.advance(61)
    await api.results()

    behind = await api.get("/experiments/e/log", params={"cursor": first["cursor"]})

    assert (behind.status_code, behind.json()["code"]) == (410, "cursor_expired")
    assert await api.lines(cursor=last["cursor"]) == []


async def test_sticky_users_and_their_rewards_outlive_the_log(world):
    api = await world.replica(log_megabytes=0)
    await api.define(arms=["a", "b"], sticky=True, reward={"kind": "numeric", "window_seconds": 60})
    first = await api.choose(user_id="u")
    await api.reward(user_id="u", value=2.5)
    await api.reward(user_id="u", value=4, reward_id="again")
    await world.advance(61)
    await api.results()

    later = await world.replica()
    assert await later.lines() == []
    assert await later.choose(user_id="u") == first | {"mode": "sticky"}
    (user,) = await later.lines("users")
    assert (user["user_id"], user["reward"], user["rewards"], user["settled"]) == ("u", 6.5, 2, True)


@pytest.mark.parametrize("sticky", [False, True])
async def test_deleting_leaves_no_key_behind(world, api, sticky):
    await api.define(arms=["a", "b"], sticky=sticky)
    await api.reward_many(await api.choose_many([{"user_id": user} for user in range(100)]))
    await api.results()

    assert (await api.delete("/experiments/e")).status_code == 204
    assert await world.redis.keys() == [b"armwise:{@}:store"]


async def test_no_key_has_a_time_to_live(world, api):
    await api.define(arms=["a"], sticky=True)
    await api.reward(await api.choose(user_id="u"))
    await api.results()

    assert {await world.redis.ttl(key) for key in await world.redis.keys()} == {-1}
