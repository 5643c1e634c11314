import re

from prometheus_client.parser import text_string_to_metric_families


def samples(text):
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


async def test_metrics_count_requests_decisions_and_rewards(api):
    await api.define(arms=["a", "b"])
    decisions = await api.choose_many([{}, {}, {"record": False}])
    await api.reward_many(decisions + decisions[:1])
    await api.results()

    seen = samples((await api.get("/metrics")).text)

    assert seen["armwise_requests_total", "/choose/batch", "200"] == 1
    assert seen["armwise_request_duration_seconds_count", "/experiments/{name}/results"] == 1
    assert [seen["armwise_decisions_total", mode] for mode in ("policy", "preview")] == [2, 1]
    assert [seen["armwise_rewards_total", each] for each in ("accepted", "duplicate", "ignored")] == [2, 1, 1]
    assert seen["armwise_reward_delay_seconds_count",] == seen["armwise_pending_decisions", "e"] == 2


async def test_what_callers_send_adds_no_series(api):
    await api.define()
    await api.choose_many([{"arms": [f'arm "{n}"\n']} for n in range(100)])
    for n in range(20):
        await api.get(f"/nowhere/{n}")
        await api.post("/choose", json={"experiment": f"none{n}"})
    await api.results()

    seen = samples((await api.get("/metrics")).text)

    assert sum(key[0] == "armwise_leading_arm_mean" for key in seen) == 3
    assert not [key for key in seen if re.search("nowhere|none", str(key))]


async def test_openapi_has_every_route_and_no_loose_reference(api):
    response = await api.get("/openapi.json")
    document = response.json()

    assert {"/choose", "/choose/batch", "/reward", "/reward/batch"} <= document["paths"].keys()
    assert (
        set(re.findall(r'#/components/schemas/([^"]+)', response.text))
        <= document["components"]["schemas"].keys()
    )
    assert document["components"]["schemas"]["ChooseRequest"]["examples"]
