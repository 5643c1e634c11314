import asyncio

import pytest


@pytest.fixture(params=["fakeredis", "redis"])
def store_kind(request):
    return request.param


@pytest.fixture(autouse=True)
async def experiment(api):
    await api.define(arms=list("abcd"), sticky=True)


async def test_concurrent_first_requests_on_several_replicas_agree_and_count_once(world, api):
    replicas = [api, await world.replica(), await world.replica()]
    users = [{"user_id": user} for user in range(40)] * 2

    answers = await asyncio.gather(*[replica.choose_many(users) for replica in replicas])

    for user in range(40):
        seen = [decision for answer in answers for decision in answer[user::40]]
        assert len({(each["decision_id"], each["arm"], each["probability"]) for each in seen}) == 1
        assert sorted(each["mode"] for each in seen) == ["policy"] + ["sticky"] * 5
    assert (await api.results())["decisions"] == 40


async def test_a_user_keeps_their_arm_through_changes_of_allocation_and_a_pin(api):
    users = [{"user_id": user} for user in ["é" * 512, *range(50)]]
    first = await api.choose_many(users)
    await api.reward_many([each for each in first if each["arm"] == "a"])
    await api.define(arms=list("edcba"), sticky=True, traffic=0.01)
    await api.put("/experiments/e/pin", json={"arm": "e"})
    assert {each["arm"] for each in await api.choose_many(users)} == {"e"}
    await api.delete("/experiments/e/pin")

    assert await api.choose_many(users) == [each | {"mode": "sticky"} for each in first]


async def test_a_user_whose_arm_is_not_eligible_gets_a_valid_one_and_does_not_count_twice(api):
    first = await api.choose(user_id="u", arms=["d"])

    meanwhile = await api.choose(user_id="u", arms=["b", "a"])

    assert (meanwhile["arm"], meanwhile["mode"]) == ("a", "excluded")
    assert await api.choose(user_id="u") == first | {"mode": "sticky"}
    assert (await api.results())["decisions"] == 1


async def test_a_reward_by_user_is_the_same_reward_as_by_decision(api):
    decision = await api.choose(user_id=42)

    outcomes = [await api.reward(user_id="42"), await api.reward(decision), await api.reward(user_id="43")]

    assert outcomes == ["accepted", "duplicate", "unknown"]


async def test_a_login_carries_the_arm_and_the_record_over(api):
    visitor, member, again = await api.choose_many(
        [{"user_id": "cookie"}, {"user_id": "ada", "previous_user_id": "cookie"}, {"user_id": "ada"}]
    )

    assert member == again == visitor | {"mode": "sticky"}
    assert [await api.reward(user_id="ada"), await api.reward(user_id="cookie")] == ["accepted", "duplicate"]
    assert [(user["user_id"], user["reward"]) for user in await api.lines("users")] == [("cookie", 1)]


@pytest.mark.parametrize("order", [("ada", "cookie"), ("cookie", "ada")])
async def test_when_both_ids_have_an_arm_the_earlier_wins(api, order):
    earlier = await api.choose(user_id=order[0], arms=["a"])
    await api.choose(user_id=order[1], arms=["b"])

    await api.choose(user_id="ada", previous_user_id="cookie")

    for user in order:
        assert await api.choose(user_id=user) == earlier | {"mode": "sticky"}
    assert len(await api.lines("users")) == (await api.results())["decisions"] == 2


@pytest.mark.parametrize(("request_", "field"), [({}, "user_id"), ({"user_id": "u", "count": 2}, "count")])
async def test_it_needs_a_user_and_serves_no_slates(api, request_, field):
    refused = await api.post("/choose", json={"experiment": "e", **request_})
    assert (refused.status_code, refused.json()["detail"].split(":")[0]) == (422, field)


async def test_a_reward_for_a_user_outside_the_traffic_is_ignored(api):
    await api.define(arms=["a"], sticky=True, traffic=0.5)
    decisions = await api.choose_many([{"user_id": user} for user in range(30)])

    outcomes = [await api.reward(user_id=user) for user in range(30)]

    assert outcomes == ["accepted" if each["mode"] == "policy" else "ignored" for each in decisions]


async def test_a_chain_of_logins_in_one_batch_is_one_user(api):
    decisions = await api.choose_many([{"user_id": n + 1, "previous_user_id": n} for n in range(40)])
    assert len({each["decision_id"] for each in decisions}) == (await api.results())["decisions"] == 1


@pytest.mark.parametrize("logins", ["ba", "gfedcba", "bacdefg"])
async def test_a_reward_sent_again_after_further_logins_is_a_duplicate(api, logins):
    for device in sorted(logins):
        await api.choose(user_id=device)
    outcomes = []
    for device in logins:
        await api.choose(user_id="ada", previous_user_id=device)
        outcomes.append(await api.reward(user_id="ada"))

    assert outcomes == ["accepted"] + ["duplicate"] * (len(logins) - 1)
    assert (await api.results())["rewards"] == 1


@pytest.mark.parametrize("order", [("ada", "cookie"), ("cookie", "ada")])
@pytest.mark.parametrize(
    "senders", [("ada", "cookie"), ("cookie", "ada"), ("ada", "ada"), ("cookie", "cookie")]
)
async def test_an_order_counts_once_whichever_id_sends_it_before_and_after_a_login(api, order, senders):
    await api.define(arms=["a", "b"], sticky=True, reward={"kind": "numeric"})
    for user in order:
        await api.choose(user_id=user)

    await api.reward(user_id=senders[0], value=5, reward_id="order-1")
    await api.choose(user_id="ada", previous_user_id="cookie")

    assert await api.reward(user_id=senders[1], value=5, reward_id="order-1") == "duplicate"
    assert await api.reward(user_id=senders[1], value=7, reward_id="order-2") == "accepted"
    assert sum(arm["reward_sum"] for arm in (await api.results())["arms"]) == 12
