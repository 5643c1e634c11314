from datetime import UTC, datetime


async def test_a_line_holds_all_that_an_analyst_needs(api):
    await api.define(arms=["a", "b"], metrics={"refund": {}})
    contexts = [{"device": "phone", "hour": 21, "new": True, "tags": ["x"]}, {"new": 1}, None]
    decisions = await api.choose_many([{"user_id": "u", "context": context} for context in contexts])
    await api.reward(decisions[0])

    lines = await api.lines()

    assert abs(datetime.fromisoformat(lines[0].pop("time")) - datetime.now(UTC)).total_seconds() < 60
    assert lines[0].pop("cursor")
    assert lines[0] == decisions[0] | {
        "revision": 1,
        "user_id": "u",
        "context": contexts[0],
        "arms": ["a", "b"],
        "slot": 0,
        "reward": 1,
        "metrics": {"refund": 0},
        "settled": False,
    }
    assert [line["context"] for line in lines] == contexts


async def test_resuming_from_any_cursor_gives_the_rest(api, monkeypatch):
    monkeypatch.setattr("armwise.store.log.EXPORT_BYTES", 50)
    await api.define(arms=list("abc"))
    for _ in range(3):
        await api.reward((await api.choose_many([{}, {"count": 2}]))[0])
    whole = await api.lines()

    assert len(whole) == 9
    for done, line in enumerate(whole, 1):
        assert await api.lines(cursor=line["cursor"], limit=4) == whole[done : done + 4]


async def test_a_cursor_from_a_deleted_experiment_is_refused(api):
    await api.define(arms=["a"])
    await api.choose()
    (line,) = await api.lines()
    await api.delete("/experiments/e")
    await api.define(arms=["a"])

    reply = await api.get("/experiments/e/log", params={"cursor": line["cursor"]})

    assert reply.status_code == 409


async def test_a_settled_export_stops_at_the_first_open_window(world, api):
    await api.define(arms=["a"], reward={"window_seconds": 60})
    await api.choose_many(2)
    await world.advance(61)
    await api.choose()

    assert [line["settled"] for line in await api.lines()] == [True, True, False]
    assert len(await api.lines(settled=True)) == 2


async def test_the_totals_can_be_recomputed_from_the_users(api):
    await api.define(arms=["a", "b"], sticky=True, holdout=0.2, reward={"kind": "numeric"})
    decisions = await api.choose_many([{"user_id": "u" * user + "é"} for user in range(150)])
    await api.reward_many(decisions[:60], value=2.5)
    await api.reward_many(decisions[:20], value=1, reward_id="second")

    users = await api.lines("users")

    assert await api.lines("users", cursor=users[99]["cursor"]) == users[100:]
    for arm in (await api.results())["arms"]:
        own = [user for user in users if user["arm"] == arm["arm"]]
        sums = len(own), sum(user["rewards"] for user in own), sum(user["reward"] for user in own)
        assert sums == (arm["decisions"], arm["rewards"], arm["reward_sum"])


async def test_a_made_up_cursor_and_users_without_sticky_are_refused(api):
    await api.define(arms=["a"])
    assert (await api.get("/experiments/e/log?cursor=soon")).status_code == 422
    assert (await api.get("/experiments/e/log?curser=1")).status_code == 422
    assert (await api.get("/experiments/e/users")).status_code == 409


async def test_user_ids_come_back_as_they_were_sent(api):
    await api.define(arms=["a"], sticky=True)
    usual = "0f8fad5b-d9cb-469f-a165-70867728950e"
    sent = [usual, usual.upper(), usual.replace("-", ""), usual.replace("-", " "), "é" * 8]

    await api.choose_many([{"user_id": each} for each in sent])

    assert [line["user_id"] for line in await api.lines()] == sent
    assert {user["user_id"] for user in await api.lines("users")} == set(sent)
