"""The analysis on what the service itself records."""

import numpy as np

RATES = {"a": 0.1, "b": 0.1, "c": 0.4}


async def serve(api, rng, requests):
    decisions = await api.choose_many(requests)
    await api.reward_many([each for each in decisions if rng.random() < RATES[each["arm"]]])


async def test_lifts_hold_through_subsets_slates_a_holdout_and_reordering(api, world):
    rng = np.random.default_rng(0)
    settings = {"policy": {"kind": "fixed", "weights": {"a": 1, "b": 2, "c": 4}}, "holdout": 0.2}
    await api.define(arms=["a", "b", "c"], **settings)
    await serve(api, rng, [{}, {"arms": ["c", "b"]}, {"arms": ["a", "c", "b"]}] * 600)
    await api.define(arms=["c", "a", "b"], **settings)
    await serve(api, rng, 1500)
    await api.choose_many([{"count": 2}] * 20)
    assert (await api.results())["verdict"]["state"] == "running"

    await world.advance(86_401)
    results = await api.results()
    lifts = {arm["arm"]: arm["lift"] and arm["lift"]["interval"] for arm in results["arms"]}
    assert (results["verdict"]["winner"], results["warnings"], lifts["a"]) == ("c", [], None)
    assert lifts["b"][0] < 0 < lifts["b"][1]
    assert 0 < lifts["c"][0] < 3 < lifts["c"][1]
    low, high = results["holdout"]["lift"]["interval"]
    assert 0 < low < (0.1 * 3 / 7 + 0.4 * 4 / 7) / 0.1 - 1 < high


async def test_warnings_name_what_the_caller_does_wrong(api, world):
    await api.define(arms=["a", "b"])
    decisions = await api.choose_many([{"user_id": at % 5, "context": {"hour": 9}} for at in range(200)])
    await world.advance(86_401)
    await api.reward_many(decisions[:10])

    codes = {warning["code"] for warning in (await api.results())["warnings"]}
    assert codes == {"no_rewards", "expired_rewards", "repeat_users", "context_ignored"}
