async def test_an_altered_or_made_up_id_is_unknown(api):
    await api.define(arms=["a"])
    real = (await api.choose())["decision_id"]
    altered = [real[:at] + ("0" if real[at] != "0" else "1") + real[at + 1 :] for at in range(len(real))]

    outcomes = await api.reward_many(
        [{"decision_id": each} for each in [*altered, "x", "{é}" * 30, real[:-2]]]
    )

    assert set(outcomes) == {"unknown"}
    assert (await api.results())["rewards"] == 0


async def test_each_outcome_has_its_status(world, api):
    await api.define(arms=["a"], reward={"kind": "numeric", "window_seconds": 10})
    named = {"decision_id": (await api.choose())["decision_id"]}
    bodies = [named, named, named | {"value": 2}, {"decision_id": "no"}, named | {"value": "much"}, {}]
    replies = [await api.post("/reward", json=body) for body in bodies]
    await world.advance(11)
    replies.append(await api.post("/reward", json=named))

    assert [(reply.json()["outcome"], reply.status_code) for reply in replies] == [
        ("accepted", 200),
        ("duplicate", 200),
        ("conflict", 409),
        ("unknown", 404),
        ("invalid", 422),
        ("invalid", 422),
        ("expired", 410),
    ]
    assert replies[0].json() == {"outcome": "accepted"}
    assert all(reply.json()["code"] and reply.json()["detail"] for reply in replies[2:])


async def test_a_binary_reward_is_zero_or_one_in_any_ordinary_form(api):
    await api.define(arms=["a"])
    values = [True, 1.0, None, False, 0.5, -1]

    outcomes = [await api.reward(await api.choose(), value=value) for value in values]

    assert outcomes == ["accepted"] * 4 + ["invalid"] * 2
    assert (await api.results())["rewards"] == 3


async def test_a_further_metric_is_counted_apart_and_stops_no_learning(world, api):
    other = await world.replica()
    await api.define(arms=["a"])
    decision = await other.choose()
    await api.define(arms=["a"], metrics={"refund": {}})

    outcomes = [await other.reward(decision, metric=name) for name in ("refund", "refund", "refnd", None)]

    assert outcomes == ["accepted", "duplicate", "invalid", "accepted"]
    assert (await api.results())["rewards"] == 1
    assert (await api.lines())[0]["metrics"] == {"refund": 1}


async def test_a_batch_answers_each_reward_in_order(api):
    await api.define(arms=["a"])
    await api.define("other", arms=["a"])
    first, second = [{"decision_id": (await api.choose(name))["decision_id"]} for name in ("e", "other")]
    rewards = [first, None, second, first, {"decision_id": "no"}, second | {"value": 3}]

    results = (await api.post("/reward/batch", json={"rewards": rewards})).json()["results"]

    assert [each["outcome"] for each in results] == [
        "accepted",
        "invalid",
        "accepted",
        "duplicate",
        "unknown",
        "invalid",
    ]
