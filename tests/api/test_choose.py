import re
from collections import Counter

import pytest


async def test_rewards_move_the_allocation_with_no_report_of_non_clicks(api):
    await api.define(arms=["a", "b"])
    decisions = await api.choose_many(400)
    await api.reward_many([each for each in decisions[:150] if each["arm"] == "b"])
    await api.results()

    assert Counter(each["arm"] for each in await api.choose_many(200))["b"] > 190


async def test_arms_are_served_as_often_as_their_probabilities_say(api):
    await api.define(
        arms=[{"id": arm, "prior": {"mean": 0.1 + n / 50, "weight": 100}} for n, arm in enumerate("abc")]
    )
    decisions = await api.choose_many([{"record": False}] * 4000)

    for arm, times in Counter(each["arm"] for each in decisions).items():
        (probability,) = {each["probability"] for each in decisions if each["arm"] == arm}
        assert times / 4000 == pytest.approx(probability, abs=0.03)


async def test_each_request_gets_one_of_its_own_arms_in_any_form(api):
    await api.define()
    offers = [
        ["a", "b"],
        [7],
        ["https://example.org/ä?x=1", "見出し"],
        [{"id": "b", "features": {"n": 1}}, "z"],
    ] * 5

    decisions = await api.choose_many([{"arms": arms} for arms in offers])

    for decision, arms, line in zip(decisions, offers, await api.lines(), strict=True):
        assert line["arms"] == [arm["id"] if isinstance(arm, dict) else str(arm) for arm in arms]
        assert decision["arm"] == line["arm"] in line["arms"]


async def test_decision_ids_are_distinct_url_safe_and_short_enough(api):
    name = "n" * 64
    await api.define(name, arms=["a"])
    requests = [{"experiment": name, "record": record} for record in (True, False) * 200]

    ids = {each["decision_id"] for each in await api.choose_many(requests)}

    assert len(ids) == 400
    assert all(re.fullmatch(r"[\w-]{1,128}", each) for each in ids)


async def test_a_preview_leaves_no_trace(api):
    await api.define(arms=["a", "b"], sticky=True)
    preview = await api.choose(user_id="u", record=False)

    assert (preview["mode"], await api.reward(preview)) == ("preview", "ignored")
    assert (await api.results())["decisions"] == 0
    assert (await api.choose(user_id="u"))["mode"] == "policy"


async def test_a_bad_item_in_a_batch_spoils_no_other(api):
    await api.define(arms=["a"])
    await api.define("other", arms=["z"])
    requests = [{"experiment": "e"}, {"experiment": "nope"}, 5, {"experiment": "other"}]
    requests += [{"experiment": "e", "arms": ["x", "x"]}, {"experimnt": "e"}, {"experiment": "e"}]

    results = (await api.post("/choose/batch", json={"requests": requests})).json()["results"]

    assert [each.get("arm") or each["status"] for each in results] == ["a", 404, 422, "z", 422, 422, "a"]
    assert (await api.results())["decisions"] == 2


async def test_a_slate_has_distinct_arms_and_takes_a_reward_for_each(api):
    await api.define(arms=list("abcde"))
    decision = (await api.choose_many([{}, {"count": 2}, {"count": 3}]))[-1]
    first, second, third = (slot["arm"] for slot in decision["slate"])
    unshown = min(set("abcde") - {first, second, third})

    outcomes = [await api.reward(decision, arm=arm) for arm in (third, third, first, unshown, None)]

    assert decision["arm"] == first
    assert outcomes == ["accepted", "duplicate", "accepted", "invalid", "invalid"]
    assert [(line["slot"], line["reward"]) for line in (await api.lines())[3:]] == [(0, 1), (1, 0), (2, 1)]
    results = await api.results()
    assert (results["decisions"], sum(arm["decisions"] for arm in results["arms"])) == (3, 6)
    assert {arm["arm"] for arm in results["arms"] if arm["rewards"]} == {first, third}


async def test_raising_traffic_only_adds_users_and_the_rest_get_the_control(api):
    users = [{"user_id": user} for user in range(2000)]
    taking_part = []
    for traffic in (0.2, 0.5):
        await api.define(arms=["a", "b"], control="b", traffic=traffic)
        decisions = await api.choose_many(users)
        taking_part.append({user for user, each in enumerate(decisions) if each["mode"] == "policy"})
        assert {each["arm"] for each in decisions if each["mode"] == "excluded"} == {"b"}
        assert len(taking_part[-1]) / 2000 == pytest.approx(traffic, abs=0.06)

    assert taking_part[0] < taking_part[1]
    assert (await api.results())["decisions"] == sum(map(len, taking_part))


async def test_the_holdout_gets_the_control_and_teaches_the_policy_nothing(api):
    await api.define(arms=["a", "b"], holdout=0.3)
    decisions = await api.choose_many(2000)
    held = [each for each in decisions if each["mode"] == "holdout"]
    await api.reward_many(held)
    await api.reward_many([each for each in decisions[:300] if each["arm"] == "b"])

    assert len(held) / 2000 == pytest.approx(0.3, abs=0.05)
    assert {(each["arm"], each["probability"]) for each in held} == {("a", 1)}
    assert (await api.results())["arms"][1]["probability_best"] > 0.99


async def test_an_arm_that_was_not_offered_is_never_served(api):
    await api.define(arms=["a", "b", "c"], traffic=0.5, holdout=0.5)
    await api.put("/experiments/e/pin", json={"arm": "a"})

    assert {each["arm"] for each in await api.choose_many([{"arms": ["b", "c"]}] * 200)} == {"b", "c"}


async def test_a_fold_that_fails_stops_no_decision_and_loses_none(world, api, monkeypatch):
    await api.define(arms=["a", "b"])
    with monkeypatch.context() as patch:
        patch.setattr("armwise_policies.experiment.Experiment.fold", lambda *args: 1 / 0)
        await api.choose()
        await api.define(arms=["c"])
        decisions = [await replica.choose() for replica in (api, await world.replica())]

    assert [(each["arm"], each["mode"]) for each in decisions] == [("c", "policy")] * 2
    assert (await api.results())["decisions"] == 3


async def test_an_outage_does_not_widen_a_ramp_up(world, api):
    await api.define(arms=["old", "new"], traffic=0.3, holdout=0.3)
    users = [{"user_id": user} for user in range(200)]
    before = await api.choose_many(users)
    world.pool.connection_kwargs["server"].connected = False

    during = await api.choose_many(users)

    assert {each["mode"] for each in during} == {"degraded"}
    assert {was["mode"] for was, now in zip(before, during, strict=True) if now["arm"] == "new"} == {"policy"}


async def test_a_pin_that_was_acknowledged_holds_through_an_outage(world, api):
    await api.define(arms=["a", "b"])
    await api.put("/experiments/e/pin", json={"arm": "b"})
    world.pool.connection_kwargs["server"].connected = False

    assert {(each["arm"], each["mode"]) for each in await api.choose_many(20)} == {("b", "pinned")}


async def test_bad_items_that_name_very_many_arms_spoil_no_other(api):
    await api.define(arms=["a"])
    bad = [{"arms": [f"{item}.{arm}" for arm in range(1_000)], "state": "x"} for item in range(56)]

    *refused, good = await api.choose_many([*bad, {"arms": ["new", "newer"]}])

    assert ({each["status"] for each in refused}, good["mode"]) == ({422}, "policy")
