import asyncio

import numpy as np
import pytest


async def test_a_reward_counts_once_whichever_replica_gets_it_and_however_often(world, api):
    other = await world.replica()
    await api.define(arms=["a", "b"])
    decision = await api.choose()

    outcomes = await asyncio.gather(*[replica.reward(decision) for replica in (other, api) * 4])

    assert sorted(outcomes) == ["accepted"] + ["duplicate"] * 7
    assert (await other.results())["rewards"] == (await api.results())["rewards"] == 1


async def test_a_zero_does_not_block_a_later_success(api):
    await api.define(arms=["a"])
    decision = await api.choose()

    outcomes = [await api.reward(decision, value=value) for value in (0, 0, 1, 1, 0)]

    assert outcomes == ["accepted", "duplicate", "accepted", "duplicate", "duplicate"]
    results = await api.results()
    assert (results["rewards"], results["reward_sum"]) == (1, 1)


async def test_numeric_rewards_add_up_by_their_ids_to_the_last_digit(api):
    await api.define(arms=["a"], reward={"kind": "numeric"})
    decision = await api.choose()
    sent = [(0.1, "x"), (1234567.1234567891, "y"), (0.1, "x"), (0.2, "x"), (-3, None), (-3.0, None)]

    outcomes = [await api.reward(decision, value=value, reward_id=name) for value, name in sent]

    assert outcomes == ["accepted", "accepted", "duplicate", "conflict", "accepted", "duplicate"]
    assert (await api.lines())[0]["reward"] == 0.1 + 1234567.1234567891 - 3
    results = await api.results()
    assert (results["rewards"], results["reward_sum"]) == (3, pytest.approx(1234564.2234567891, rel=1e-15))


async def test_the_cap_holds_over_rewards_that_come_apart(api):
    await api.define(arms=["a"], reward={"kind": "numeric", "cap": 10})
    decision = await api.choose()
    for name, value in enumerate((8, 8, -7)):
        await api.reward(decision, value=value, reward_id=name)

    assert (await api.results())["reward_sum"] == (await api.lines())[0]["reward"] == 9


async def test_a_closed_window_takes_no_rewards_and_never_reopens(world, api):
    await api.define(arms=["a"], reward={"window_seconds": 60})
    old = await api.choose()
    await world.advance(61)
    young = await api.choose()
    assert await api.reward(old) == "expired"

    await api.define(arms=["a"], reward={"window_seconds": 3600})
    await world.advance(600)

    assert [await api.reward(old), await api.reward(young)] == ["expired", "accepted"]
    assert (await api.results())["pending"] == 1


async def test_ids_of_a_deleted_experiment_do_not_match_its_successor(world, api):
    other = await world.replica()
    await api.define(arms=["a"])
    old = await other.choose()
    await api.delete("/experiments/e")
    await api.define(arms=["a"])
    new = await api.choose()

    assert [await other.reward(old), await other.reward(new)] == ["unknown", "accepted"]


@pytest.mark.parametrize("seed", range(3))
async def test_the_books_balance_under_any_order_of_events(world, seed):
    rng = np.random.default_rng(seed)
    replicas = [await world.replica() for _ in range(3)]
    await replicas[0].define(arms=["a", "b", "c"], reward={"window_seconds": 100})
    decisions, counted = [], set()

    async def act(replica, action):
        if action < 3 or not decisions:
            decisions.extend(await replica.choose_many(int(rng.integers(1, 200))))
        elif action < 6:
            some = [decisions[at] for at in rng.integers(len(decisions), size=40)]
            for decision, outcome in zip(some, await replica.reward_many(some), strict=True):
                if outcome == "accepted":
                    assert decision["decision_id"] not in counted
                    counted.add(decision["decision_id"])
        else:
            await replica.results()

    for _ in range(8):
        await asyncio.gather(*[act(replica, rng.integers(8)) for replica in replicas * 2])
        await world.advance(30)
    await world.advance(100)

    for replica in replicas:
        results = await replica.results()
        assert (results["decisions"], results["pending"]) == (len(decisions), 0)
        for arm in results["arms"]:
            served = {each["decision_id"] for each in decisions if each["arm"] == arm["arm"]}
            assert (arm["decisions"], arm["rewards"]) == (len(served), len(served & counted))


async def test_a_reward_id_cannot_be_mistaken_for_a_metric(api):
    await api.define(arms=["a"], reward={"kind": "numeric"}, metrics={"refund": {"kind": "numeric"}})
    decision = await api.choose()

    for separator in ":/":
        assert await api.reward(decision, value=5, reward_id=f"refund{separator}17") == "accepted"
    assert await api.reward(decision, value=5, metric="refund", reward_id="17") == "accepted"


@pytest.mark.parametrize("policy", ["thompson", "ucb", "contextual_thompson", "psrl"])
async def test_the_books_go_on_through_a_cap_that_restarts_the_learning(api, policy):
    settings, request = {"arms": ["a", "b"], "policy": {"kind": policy}}, {"context": {"os": "x"}}
    request |= {"state": "cart"} if policy == "psrl" else {}
    await api.define(**settings, reward={"kind": "numeric"})
    old = await api.choose_many([request] * 20)
    await api.reward_many(old[:10], value=100)
    await api.results()

    await api.define(**settings, reward={"kind": "numeric", "cap": 1})
    await api.reward_many(old[10:] + await api.choose_many([request] * 200), value=100)

    results = await api.results()
    assert (results["decisions"], results["reward_sum"]) == (220, 20 * 100 + 200)
    assert max(results["arms"], key=lambda arm: arm["decisions"])["mean"] == pytest.approx(1, rel=0.1)


async def test_a_decision_keeps_the_cap_that_it_was_made_under(api):
    await api.define(arms=["a"], reward={"kind": "numeric"})
    old = await api.choose()
    await api.reward(old, value=1000)
    await api.define(arms=["a"], reward={"kind": "numeric", "cap": 10})

    await api.reward_many([old, await api.choose()], value=-900, reward_id="refund")

    assert [line["reward"] for line in await api.lines()] == [100, -10]
    assert (await api.results())["reward_sum"] == 90


@pytest.mark.parametrize("kind", ["binary", "numeric"])
async def test_a_reward_sent_again_after_a_login_is_still_a_duplicate(api, kind):
    await api.define(arms=["a", "b"], sticky=True, reward={"kind": kind})
    await api.choose(user_id="cookie", arms=["a"])
    await api.choose(user_id="member", arms=["b"])
    assert await api.reward(user_id="member", reward_id="order") == "accepted"

    await api.choose(user_id="member", previous_user_id="cookie")

    assert await api.reward(user_id="member", reward_id="order") == "duplicate"
    assert (await api.results())["rewards"] == 1
