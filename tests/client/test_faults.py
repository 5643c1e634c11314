import asyncio
import subprocess
import sys
import threading
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pytest

import armwise_client
from armwise_client import AsyncClient, Client
from tests.servers import eventually
from tests.stub import stub


def healthy(request):
    if request.path.endswith("/choose"):
        decision = {
            "decision_id": request.json.get("user_id"),
            "arm": "b",
            "probability": 0.5,
            "mode": "policy",
        }
        return request.reply(200, decision)
    ids = [reward["decision_id"] for reward in request.json["rewards"]]
    if "poison" in ids:
        return request.reply(422, {"detail": "bad body"})
    request.server.counted += ids
    request.reply(200, {"results": [{"outcome": "expired" if each == "old" else "accepted"} for each in ids]})


def unavailable(request):
    request.reply(503, {"detail": "no store"})


@pytest.fixture
def service():
    with stub(healthy) as server:
        server.counted = []
        yield server


@pytest.fixture
def lost():
    return []


@pytest.fixture
def client(service, lost):
    with Client(service.url, "key", timeout=5, on_lost=lost.append, max_waiting=600) as client:
        yield client


def test_a_request_carries_the_key_and_only_the_fields_given(service):
    with Client(f"{service.url}/behind/proxy/", "key", timeout=5) as client:
        context = {"age": np.int64(3), "price": Decimal("1.5"), "tags": {"x"}, "size": np.float32("nan")}
        assert client.choose("news", fallback="a", user_id=UUID(int=0), context=context).arm == "b"
    ((path, headers, body),) = service.requests
    assert (path, headers["Authorization"]) == ("/behind/proxy/choose", "Bearer key")
    plain = {"age": 3, "price": 1.5, "tags": ["x"]}
    assert body == {"experiment": "news", "user_id": str(UUID(int=0)), "context": plain}


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (unavailable, "HTTP 503: no store"),
        (lambda request: request.reply(200, b"<html>"), "JSONDecodeError"),
        (lambda request: request.hang_up(), "RemoteDisconnected"),
    ],
)
def test_any_failure_gives_the_fallback_and_says_why(service, client, caplog, answer, cause):
    service.answer = answer
    decision = client.choose("news", fallback=["x", "y", "z"], count=2)
    assert (decision.mode, [slot.arm for slot in decision.slate]) == ("fallback", ["x", "y"])
    assert cause in decision.error
    assert cause in caplog.text
    client.reward(decision)
    assert client.stats == {"fallback": 1, "ignored": 1}


async def test_a_late_reply_gives_the_fallback_and_is_never_taken_for_the_next(service, client):
    release = threading.Event()
    service.answer = lambda request: release.wait(5) and healthy(request)
    async with AsyncClient(service.url, timeout=5) as waiting:
        assert client.choose("news", fallback="a", user_id="late", timeout=0.02).mode == "fallback"
        assert (await waiting.choose("news", fallback="a", user_id="late", timeout=0.02)).mode == "fallback"
        release.set()
        assert client.choose("news", fallback="a", user_id="next").decision_id == "next"
        decisions = await asyncio.gather(*(waiting.choose("news", fallback="a", user_id=n) for n in range(4)))
    assert [decision.decision_id for decision in decisions] == [0, 1, 2, 3]


def test_a_connection_closed_while_idle_costs_no_fallback(service, client):
    service.answer = lambda request: (healthy(request), request.hang_up())
    assert [client.choose("news", fallback="a").arm for _ in range(3)] == ["b"] * 3


def test_rewards_outlast_an_outage_and_only_the_overflow_is_dropped(service, client, lost):
    service.answer = unavailable
    for number in range(602):
        client.reward(str(number))
    assert not client.flush(0.05)
    service.answer = healthy
    assert client.flush()
    assert service.counted == [str(number) for number in range(600)]
    assert [(each.reward["decision_id"], each.outcome) for each in lost] == [
        ("600", "dropped"),
        ("601", "dropped"),
    ]


def test_an_experiment_whose_store_is_away_holds_up_no_other(service, client):
    def one_shard_down(request):
        stuck = any(reward["decision_id"].startswith("away-") for reward in request.json["rewards"])
        (unavailable if stuck else healthy)(request)

    service.answer = one_shard_down
    others = [f"front-page-{number}" for number in range(550)]
    for decision_id in ("away-1", *others, "away-2"):
        client.reward(decision_id)
    eventually(lambda: client.stats["waiting"] == 2, 5)
    assert service.counted == others
    assert not client.flush(0.01)
    service.answer = healthy
    assert client.flush()
    assert service.counted == [*others, "away-1", "away-2"]


def test_a_count_below_one_still_gives_the_fallback(service, client):
    service.answer = lambda request: request.reply(422, {"detail": "count: at least 1"})
    assert client.choose("news", fallback="a", count=-1).arm == "a"


def test_a_refused_reward_is_reported_and_spoils_no_other(service, client, lost):
    for decision_id in ("a", "poison", "old", "b"):
        client.reward(decision_id)
    client.reward("nan", float("nan"))
    assert client.flush()
    outcomes = {each.reward["decision_id"]: each.outcome for each in lost}
    assert outcomes == {"poison": "invalid", "old": "expired", "nan": "invalid"}
    assert client.stats["accepted"] == 2


def test_closing_reports_what_could_not_be_sent(service, lost):
    service.answer = unavailable
    with Client(service.url, on_lost=lost.append, close_timeout=0.05) as client:
        client.reward("d", 2.5, reward_id="order")
    assert [(each.reward, each.outcome) for each in lost] == [
        ({"decision_id": "d", "value": 2.5, "reward_id": "order"}, "dropped")
    ]


def run_program(service, code):
    """The standard error of a program that has a `client` and never closes it."""
    head = f"""
import atexit, multiprocessing, os, sys, threading
from armwise_client import Client
client = Client({service.url!r}, timeout=5, close_timeout=0.2)
"""
    folder = Path(armwise_client.__file__).parents[1]
    command = [sys.executable, "-c", head + code]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True, timeout=30).stderr


ENDINGS = {
    "plain": "client.reward('x')",
    "in an exit handler": "atexit.register(client.reward, 'x')",
    "in a worker": "multiprocessing.get_context('fork').Process(target=client.reward, args=('x',)).start()",
    "after the main thread": "threading.Timer(0.05, client.reward, ['x']).start()",
}


@pytest.mark.parametrize("code", ENDINGS.values(), ids=ENDINGS)
def test_rewards_are_sent_before_the_process_ends(service, code):
    run_program(service, code)
    assert service.counted == ["x"]


def test_a_process_still_ends_if_the_service_is_down_and_says_what_it_lost(service):
    service.answer = unavailable
    assert "1 reward(s) not counted" in run_program(service, "client.reward('x')")


def test_a_forked_child_works_and_does_not_resend_its_parents_rewards(service):
    code = """
client.choose('news', fallback='a')
client.reward('before')
name = 'parent' if os.fork() else 'child'
for number in range(30):
    assert client.choose('news', fallback='a', user_id=f'{name}{number}').decision_id == f'{name}{number}'
client.reward(name)
"""
    run_program(service, code)
    assert sorted(service.counted) == ["before", "child", "parent"]
