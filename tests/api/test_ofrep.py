import gc
import warnings

import pytest
from openfeature import api as openfeature
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import ErrorCode

FLAGS = "/ofrep/v1/evaluate/flags"


@pytest.fixture
def _tolerate_the_providers_open_socket():
    yield
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        gc.collect()


@pytest.mark.usefixtures("_tolerate_the_providers_open_socket")
def test_the_real_provider_gets_an_arm_and_an_id_to_reward(service):
    provider = OFREPProvider(service.url)
    openfeature.set_provider_and_wait(provider)
    flags = openfeature.get_client()
    user = EvaluationContext("u1", {"plan": "pro", "device": {"os": "linux"}})
    with service.client() as http, provider.session:
        http.put("/experiments/button", json={"arms": ["red", "green"], "sticky": True})

        first, again = (flags.get_string_details("button", "fallback", user) for _ in range(2))

        assert first.value == first.variant == again.value in ("red", "green")
        assert (first.reason, again.flag_metadata["mode"]) == ("SPLIT", "sticky")
        reward = http.post("/reward", json={"decision_id": first.flag_metadata["decision_id"]})
        assert reward.json() == {"outcome": "accepted"}
        assert flags.get_string_details("absent", "x", user).error_code == ErrorCode.FLAG_NOT_FOUND
        assert flags.get_string_details("button", "x").error_code == ErrorCode.TARGETING_KEY_MISSING
    openfeature.shutdown()


async def test_bulk_evaluation_shows_each_flag_and_counts_nobody(api):
    await api.define(arms=["a", "b"], sticky=True)
    await api.define("fresh", arms=["x"])
    await api.define("unlisted")
    known = await api.choose(user_id="u")

    flags = (await api.post(FLAGS, json={"context": {"targetingKey": "u"}})).json()["flags"]

    assert {flag["key"]: flag["value"] for flag in flags} == {"e": known["arm"], "fresh": "x"}
    assert [(await api.results(name))["decisions"] for name in ("e", "fresh")] == [1, 0]


async def test_a_body_that_is_not_json_is_a_parse_error(api):
    response = await api.post(f"{FLAGS}/e", content=b"{")
    assert (response.status_code, response.json()["errorCode"]) == (400, "PARSE_ERROR")
    assert response.json()["errorDetails"]


async def test_attributes_that_are_no_features_are_left_out(api):
    await api.define(arms=["a"])
    context = {"plan": "pro", "url": "x" * 600, "roles": [""], "device": {"os": "linux"}, "": 1}

    assert (await api.post(f"{FLAGS}/e", json={"context": context})).json()["value"] == "a"
    assert (await api.lines())[0]["context"] == {"plan": "pro"}


async def test_bulk_evaluation_answers_while_the_store_is_away(world, api):
    await api.define(arms=["a", "b"], sticky=True)
    world.pool.connection_kwargs["server"].connected = False

    (flag,) = (await api.post(FLAGS, json={"context": {"targetingKey": "u"}})).json()["flags"]

    assert (flag["value"], flag["metadata"]["mode"]) == ("a", "degraded")
