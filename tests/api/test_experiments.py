import pytest


async def test_put_creates_then_replaces_and_is_safe_to_repeat(api):
    bodies = [{}, {}, {"arms": ["a"]}, {"arms": ["a"]}]
    replies = [await api.put("/experiments/e", json=body) for body in bodies]

    assert [reply.status_code for reply in replies] == [201, 200, 200, 200]
    assert [reply.json()["revision"] for reply in replies] == [1, 1, 2, 2]
    history = (await api.get("/experiments/e/revisions")).json()["revisions"]
    assert [(each["revision"], each["settings"]["arms"]) for each in history] == [(1, []), (2, ["a"])]


async def test_defaults_are_spelt_out_and_a_reply_can_be_sent_back(api):
    created = await api.define(
        arms=["a", 7, {"id": "c", "features": {"topic": "sport"}}], sticky=True, goal=None
    )

    assert created["arms"][:2] == ["a", "7"]
    assert (created["control"], created["policy"]["kind"], created["goal"]) == ("a", "thompson", "earn")
    assert created["reward"]["window_seconds"] == 7 * 86_400
    assert (await api.put("/experiments/e", json=created)).json() == created


@pytest.mark.parametrize(
    ("revisions", "controls"),
    [(["ab", "ba", "cb", "bc", "cba"], "aacca"), (["", "ab", "ba"], [None, "a", "a"])],
)
async def test_the_control_is_the_first_arm_at_creation_whenever_it_is_listed(api, revisions, controls):
    assert [(await api.define(arms=list(arms)))["control"] for arms in revisions] == list(controls)


async def test_experiments_are_listed_until_deleted_on_every_replica(world, api):
    other = await world.replica()
    for name in ("e", "d"):
        await api.define(name, arms=["a"])
    await other.choose()
    await api.delete("/experiments/e")

    assert [each["name"] for each in (await other.get("/experiments")).json()["experiments"]] == ["d"]
    for response in (
        await other.post("/choose", json={"experiment": "e"}),
        await other.get("/experiments/e/results"),
        await other.get("/experiments/e"),
        await other.delete("/experiments/e"),
    ):
        assert (response.status_code, response.json()["code"]) == (404, "unknown_experiment")


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"sticky": True}, "sticky"),
        ({"reward": {"kind": "numeric"}}, "reward.kind"),
        ({"metrics": {"refund": {"kind": "numeric"}}}, "metrics.refund.kind"),
    ],
)
async def test_the_meaning_of_data_can_change_only_while_there_is_none(api, change, field):
    plain = {"arms": ["a"], "metrics": {"refund": {}}}
    for settings in (plain, plain | change, plain):
        await api.define(**settings)
    await api.choose(user_id="u")
    await api.define(arms=["a", "b"])

    refused = await api.put("/experiments/e", json=plain | change)

    assert refused.status_code == 409
    assert refused.json()["detail"].startswith(field)


async def test_adding_and_removing_arms_wipes_nothing(api):
    await api.define(arms=["a"])
    decision = await api.choose()
    await api.define(arms=["b", "c"])

    assert await api.reward(decision) == "accepted"
    counts = {arm["arm"]: (arm["decisions"], arm["rewards"]) for arm in (await api.results())["arms"]}
    assert counts == {"a": (1, 1), "b": (0, 0), "c": (0, 0)}


async def test_a_pin_holds_at_once_everywhere_and_leaves_no_record(world, api):
    other = await world.replica()
    await api.define(arms=["a", "b", "c"])
    await other.choose()
    await api.put("/experiments/e/pin", json={"arm": "b"})
    assert (await api.define(arms=["a", "b"]))["pin"] == "b"

    pinned = await other.choose()
    assert (pinned["arm"], pinned["probability"], pinned["mode"]) == ("b", 1, "pinned")
    assert await other.reward(pinned) == "ignored"
    assert (await other.choose(arms=["a", "c"]))["mode"] == "policy"

    await api.delete("/experiments/e/pin")
    assert (await other.choose())["mode"] == "policy"
    assert (await api.results())["decisions"] == 3


async def test_a_misspelt_pin_is_refused(api):
    await api.define(arms=["a"])
    assert (await api.put("/experiments/e/pin", json={"arm": "A"})).status_code == 422


async def test_results_warn_of_a_pin_that_no_longer_holds(api):
    await api.define(arms=["a", "b"])
    await api.put("/experiments/e/pin", json={"arm": "b"})
    await api.define(arms=["a", "c"])

    assert [warning["code"] for warning in (await api.results())["warnings"]] == ["pin_not_listed"]


async def test_a_listed_prior_holds_beside_a_requests_features_until_it_is_removed(api):
    await api.define(arms=["a", {"id": "c", "prior": {"mean": 0.99, "weight": 1e4}}])
    described = {"arms": ["a", {"id": "c", "features": {"topic": "sport"}}]}
    assert sum(each["arm"] == "c" for each in await api.choose_many([described] * 10)) >= 8
    await api.results()

    await api.define(arms=["a", "c"])

    assert (await api.results())["arms"][1]["mean"] < 0.5


async def test_a_feature_that_turns_from_true_to_one_is_a_change(api):
    revisions = [
        (await api.define(arms=[{"id": "a", "features": features}]))["revision"]
        for features in ({"x": True, "y": 2}, {"y": 2, "x": True}, {"x": 1, "y": 2})
    ]
    assert revisions == [1, 1, 2]
