"""A full store, too many requests, and a stop with requests in flight."""

import asyncio
import signal
import socket

import pytest

from tests.servers import HOST, eventually


@pytest.fixture
def store_kind():
    return "redis"


@pytest.mark.system
@pytest.mark.parametrize("store", ["own", "embedded"])
def test_a_full_store_frees_itself_as_windows_close(stage, store):
    redis = stage.redis("--maxmemory", "4mb") if store == "own" else None
    http = stage.enter_context(stage.service(redis, ARMWISE_STORE_MEGABYTES="4").client())
    http.put("/experiments/e", json={"arms": ["a", "b"], "reward": {"window_seconds": 600}})
    bulky = {"requests": [{"experiment": "e", "context": {"note": "x" * 500}}] * 100}
    decisions = []

    def choose():
        decisions.extend(http.post("/choose/batch", json=bulky).raise_for_status().json()["results"])
        return decisions[-1]["mode"]

    def refuses():
        response = http.post("/reward", json={"decision_id": decisions[0]["decision_id"], "value": 0})
        return response.status_code == 503 and "full" in response.text

    eventually(lambda: choose() == "degraded" and refuses(), 60)
    recorded = sum(each["mode"] == "policy" for each in decisions)
    http.put("/experiments/e", json={"arms": ["a", "b"], "reward": {"window_seconds": 1}}).raise_for_status()

    eventually(lambda: http.post("/choose", json={"experiment": "e"}).json()["mode"] == "policy", 60)
    eventually(lambda: http.get("/experiments/e/results").json().get("pending") == 0)
    assert recorded < http.get("/experiments/e/results").json()["decisions"] <= len(decisions)
    assert eventually(lambda: choose() == "policy")


async def test_overload_is_refused_at_once_and_leaves_nothing_on_record(api, monkeypatch):
    monkeypatch.setattr("armwise.group_commit.MAX_WAITING", 100)
    await api.define(arms=["a", "b"])
    await api.choose()
    batch = {"requests": [{"experiment": "e"}] * 60}

    posts = [api.post("/choose/batch", json=batch) for _ in range(10)]
    answers = [await each for each in asyncio.as_completed(posts)]

    assert [each.status_code for each in answers] == [503] * 8 + [200] * 2
    assert (answers[0].json()["code"], answers[0].headers["retry-after"]) == ("overloaded", "1")
    assert (await api.results())["decisions"] == 1 + 2 * 60


async def test_degraded_decisions_and_their_rewards_teach_nothing(world, api):
    await api.define(arms=["a", "b"], reward={"window_seconds": 60})
    await api.reward_many((await api.choose_many(200))[::4])
    await world.advance(61)
    before = await api.results()

    await world.redis.config_set("maxmemory", 1)
    try:
        degraded = await api.choose_many(2_000)
    finally:
        await world.redis.config_set("maxmemory", 0)
    while (await api.choose(record=False))["mode"] == "degraded":
        await asyncio.sleep(0.02)
    outcomes = await api.reward_many([each for each in degraded if each["arm"] == "a"])
    await world.advance(61)

    assert {each["mode"] for each in degraded} == {"degraded"}
    assert set(outcomes) == {"ignored"}
    for was, now in zip(before["arms"], (await api.results())["arms"], strict=True):
        assert (now["decisions"], now["rewards"]) == (was["decisions"], was["rewards"])
        assert now["mean"] == pytest.approx(was["mean"], rel=1e-3)


@pytest.mark.system
@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_lets_a_request_in_flight_finish(stage, workers):
    service = stage.service(None, "--workers", workers)
    with service.client() as http:
        http.put("/experiments/e", json={"arms": ["a"]})
        body = http.post("/choose", json={"experiment": "e"}).content.split(b",")[0] + b"}"
    caller = stage.enter_context(socket.create_connection((HOST, service.port), timeout=30))
    head = ["POST /reward HTTP/1.1", f"host: {HOST}", "expect: 100-continue", f"content-length: {len(body)}"]
    caller.sendall("\r\n".join([*head, "", ""]).encode())
    assert b"100 Continue" in caller.recv(1_000)

    service.child.send_signal(signal.SIGTERM)
    stage.wait(5)
    caller.sendall(body)

    assert b'"accepted"' in b"".join(iter(lambda: caller.recv(1_000), b""))
    assert service.child.wait(30) == 0
    with service.start().client() as http:
        assert http.get("/experiments/e/results").json()["rewards"] == 1
