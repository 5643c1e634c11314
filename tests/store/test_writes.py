import asyncio

import pytest

from armwise.errors import CannotStart
from armwise.store import keys, log
from armwise.store.connection.link import Link
from armwise.store.shelf import Shelf


@pytest.fixture
def every_script_twice(monkeypatch):
    """As when the reply to each first try is lost."""
    run = Link.run

    async def twice(self, *args, **more):
        await run(self, *args, **more)
        return await run(self, *args, **more)

    monkeypatch.setattr(Link, "run", twice)


@pytest.mark.parametrize("sticky", [False, True])
async def test_every_write_is_safe_to_send_twice(api, every_script_twice, sticky):
    assert (await api.define(arms=["a", "b"], sticky=sticky))["revision"] == 1
    decisions = await api.choose_many([{"user_id": user} for user in range(200)])
    await api.reward_many(decisions[:50])

    results = await api.results()
    assert {decision["mode"] for decision in decisions} == {"policy"}
    assert (results["decisions"], results["rewards"]) == (200, 50)
    assert [line["decision_id"] for line in await api.lines()] == [each["decision_id"] for each in decisions]


async def test_a_write_that_arrives_after_its_caller_gave_up_records_nothing(api, monkeypatch):
    await api.define(arms=["a"])
    await api.choose()
    run, held = Link.run, []

    async def hold_up(self, name, *args, **more):
        if name != "append":
            return await run(self, name, *args, **more)
        held.append((self, name, *args))
        raise self._failure(TimeoutError())

    monkeypatch.setattr(Link, "run", hold_up)
    assert (await api.choose())["mode"] == "degraded"
    await asyncio.sleep(0.16)

    assert (await run(*held[0]))[0] == b"late"
    assert (await api.results())["decisions"] == 1


async def test_only_one_of_two_folds_of_the_same_events_is_stored(api):
    await api.define(arms=["a"])
    first, second = (Shelf(api.engine.worker.link, "e").log for _ in range(2))
    polls = [await each.poll(None, 1, "always") for each in (first, second)]

    assert await first.swap(polls[0], b"first")
    assert await second.swap(polls[1], b"second") is None
    assert (await second.poll(None, 1, "never")).state == b"first"
    await api.delete("/experiments/e")


async def test_a_backlog_is_folded_page_by_page_with_each_reward_before_its_settling(world, api, monkeypatch):
    monkeypatch.setattr(log, "FOLD_BYTES", 200)
    monkeypatch.setattr("armwise.engine.learning.learner.Learner.wake", lambda self: None)
    await api.define(arms=["a", "b"], reward={"window_seconds": 1000})
    decisions = [each for _ in range(5) for each in await api.choose_many(50)]
    await world.advance(500)
    for start in range(0, 250, 50):
        await api.reward_many(decisions[start : start + 10])
    await api.define(arms=["a", "b"], reward={"window_seconds": 1})

    results = await (await world.replica(log_megabytes=0)).results()
    assert (results["decisions"], results["rewards"], results["pending"]) == (250, 50, 0)


async def test_a_new_writer_takes_over_when_the_catalog_is_full(world, api, monkeypatch):
    monkeypatch.setattr("armwise.engine.choosing.offers._MAX_ARMS", 10)
    await api.define()
    decisions = await api.choose_many([{"arms": [f"x{n}", f"y{n}"]} for n in range(30)])

    assert await world.redis.hlen(keys.Keys("e").writers) == 5
    assert set(await api.reward_many(decisions)) == {"accepted"}
    served = {arm["arm"]: arm["rewards"] for arm in (await api.results())["arms"]}
    assert served == {decision["arm"]: 1 for decision in decisions}


async def test_a_store_of_another_format_is_refused_and_left_alone(world):
    await world.redis.hset(keys.STORE, "format", 99)
    with pytest.raises(CannotStart, match="format 99"):
        await world.replica()
    assert await world.redis.hgetall(keys.STORE) == {b"format": b"99"}


async def test_rewards_find_their_slates_in_blocks_that_take_several_calls_to_read(api, monkeypatch):
    monkeypatch.setattr("armwise.store.log.FOLD_BYTES", 100)
    await api.define(arms=["a", "b", "c"], policy={"kind": "contextual_thompson"})
    slates = [await api.choose(count=2, context={"n": n}) for n in range(12)]
    rewards = [{"decision_id": each["decision_id"], "arm": each["slate"][1]["arm"]} for each in slates]

    await api.post("/reward/batch", json={"rewards": rewards})

    assert (await api.results())["rewards"] == 12
    assert [(line["context"]["n"], line["slot"]) for line in await api.lines() if line["reward"]] == [
        (n, 1) for n in range(12)
    ]
