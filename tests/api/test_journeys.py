import pytest

from armwise_policies.fields import MAX_STATES


@pytest.fixture(autouse=True)
async def experiment(api):
    await api.define(arms=["a", "b"], policy={"kind": "psrl"})


async def test_a_reward_at_the_end_gives_worth_to_the_step_before(world, api):
    other = await world.replica()
    for _ in range(3):
        starts = await api.choose_many([{"state": "start"}] * 50)
        ends = await other.choose_many([{"state": "cart", "after": each["decision_id"]} for each in starts])
        await api.reward_many(ends, final=True)

    values = {each["state"]: each["value"] for each in (await api.results())["states"]}
    assert 0.5 < values["start"] < values["cart"] <= 1.1
    assert [line["state"] for line in await api.lines()][49:51] == ["start", "cart"]


async def test_a_state_beyond_the_limit_is_refused_and_known_ones_still_work(world, api):
    await api.choose_many([{"state": state} for state in range(MAX_STATES)])
    await api.results()

    for replica in (api, await world.replica()):
        beyond, known = await replica.choose_many([{"state": "one more"}, {"state": 7}])
        assert (beyond["status"], known["mode"]) == (422, "policy")
        assert "at most 1000 states" in beyond["detail"]


@pytest.mark.parametrize(
    ("fields", "field"),
    [({}, "state"), ({"state": "s", "after": "x"}, "after"), ({"state": "s", "count": 2}, "count")],
)
async def test_a_step_needs_a_state_a_real_predecessor_and_one_arm(api, fields, field):
    (refused,) = await api.choose_many([fields])
    assert (refused["status"], refused["detail"].split(":")[0]) == (422, field)


async def test_previews_use_up_no_states(api):
    await api.choose_many([{"state": state, "record": False} for state in range(MAX_STATES)])
    assert (await api.choose(state="cart"))["mode"] == "policy"


async def test_a_journey_can_end_with_nothing_more_after_an_amount(api):
    await api.define(arms=["a"], policy={"kind": "psrl"}, reward={"kind": "numeric"})
    step = await api.choose(state="cart")
    await api.reward(step, value=5)

    assert [await api.reward(step, value=0, final=True) for _ in range(2)] == ["accepted", "duplicate"]
    assert (await api.results())["rewards"] == 1


async def test_a_journey_with_no_user_stays_on_its_side_of_traffic_and_holdout(api):
    await api.define(arms=["a", "b"], policy={"kind": "psrl"}, traffic=0.6, holdout=0.4)
    starts = await api.choose_many([{"state": "start"}] * 60)

    ends = await api.choose_many([{"state": "cart", "after": each["decision_id"]} for each in starts])

    assert [each["mode"] for each in ends] == [each["mode"] for each in starts]
    assert {each["mode"] for each in starts} == {"excluded", "holdout", "policy"}


async def test_a_step_after_one_of_a_former_experiment_starts_anew_but_any_other_id_is_refused(api):
    former = await api.choose(state="start")
    await api.delete("/experiments/e")
    await api.define(arms=["a", "b"], policy={"kind": "psrl"})

    anew, refused = await api.choose_many(
        [{"state": "cart", "after": after} for after in (former["decision_id"], "order-17")]
    )

    assert (anew["mode"], refused["status"]) == ("policy", 422)
