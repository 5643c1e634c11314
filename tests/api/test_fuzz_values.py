"""Whatever the service accepts, under whatever policy, it goes on folding and keeps NaN out of its state."""

import os
from dataclasses import fields, is_dataclass
from itertools import count

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st

from armwise.store.keys import Keys
from armwise_policies import codec
from armwise_policies.policies import POLICIES

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "6"))
_names = (f"e{number}" for number in count())

ids = st.sampled_from(["a", "b", "0", " ", "\x00", "{x}:", "🙂" * 512, "https://x.example/?a=1#b", ">", "#1"])
sizes = st.sampled_from([0, 1, 0.5, 5e-324, 1e-300, 1e-160, 1e-9, 2**53 + 1, 1e9, 1e50]) | st.floats(0, 1e50)
amounts = st.builds(lambda size, sign: size * sign, sizes, st.sampled_from([1, 1, -1]))
shares = st.sampled_from([1e-300, 0.3, 1])
features = st.dictionaries(
    ids, amounts | ids | st.booleans() | st.none() | st.lists(ids, max_size=3), max_size=4
)


def some_of(required=(), **optional):
    return st.fixed_dictionaries(dict(required), optional=optional)


def arms(binary):
    prior = st.fixed_dictionaries(
        {
            "mean": st.sampled_from([0, 1e-300, 0.5, 1]) if binary else amounts,
            "weight": st.sampled_from([5e-324, 1e-9, 1, 1e12]),
        }
    )
    arm = some_of({"id": ids}, prior=prior, features=features)
    return st.lists(arm, min_size=1, max_size=4, unique_by=lambda each: each["id"])


def edges(schema):
    """The values at the limits of an option."""
    schema = schema.get("anyOf", [schema])[0]
    if "enum" in schema:
        return st.sampled_from(schema["enum"])
    if schema["type"] == "object":
        return st.dictionaries(ids, sizes, max_size=3)
    if schema["type"] == "boolean":
        return st.booleans()
    low = schema.get("minimum", np.nextafter(schema.get("exclusiveMinimum", -np.inf), np.inf).item())
    high = schema.get("maximum", np.nextafter(schema.get("exclusiveMaximum", np.inf), -np.inf).item())
    return st.sampled_from([low, high])


@st.composite
def experiments(draw, kind):
    """Settings, and rounds of requests, each with its rewards and the time that then passes."""
    options = POLICIES[kind].model_json_schema()["properties"]
    names = draw(st.sets(st.sampled_from(sorted(options.keys() - {"kind"})), max_size=2))
    policy = {"kind": kind, **{name: draw(edges(options[name])) for name in sorted(names)}}
    journey, binary = POLICIES[kind].journey, draw(st.booleans())
    reward = {"kind": "binary" if binary else "numeric", "window_seconds": 60}
    body = draw(
        some_of(
            {"arms": arms(binary)},
            half_life_seconds=st.sampled_from([1e-3, 30, 1e308]),
            holdout=shares,
            sticky=st.just(not journey),
            goal=st.just("learn" if kind == "thompson" else "earn"),
        )
    )
    body |= {"policy": policy, "reward": reward, "metrics": {"m": {"kind": "numeric"}}}
    slates = not (journey or body.get("sticky"))
    request = some_of(
        {"state": ids} if journey else {},
        arms=arms(binary),
        context=features,
        count=st.integers(1, 2 if slates else 1),
    )
    earned = some_of({"value": st.sampled_from([0, 1]) if binary else amounts}, reward_id=ids) | some_of(
        {"metric": st.just("m"), "value": amounts}
    )
    step = st.tuples(request, st.lists(earned, max_size=3), st.sampled_from([0, 0, 20, 61, 10**7]))
    return body, draw(st.lists(step, min_size=2, max_size=4))


def has_nan(value):
    if is_dataclass(value):
        return any(has_nan(getattr(value, each.name)) for each in fields(value) if each.init)
    if isinstance(value, dict | list):
        return any(map(has_nan, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float | np.ndarray) and bool(np.isnan(value).any())


@pytest.fixture
def store_kind():
    return "redis"


@pytest.mark.parametrize("kind", POLICIES)
@settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
@given(data=st.data())
async def test_no_accepted_input_stalls_a_fold_or_leaves_nan(world, api, kind, data):
    (body, steps), name = data.draw(experiments(kind)), next(_names)
    status = (await api.put(f"/experiments/{name}", json=body)).status_code
    assert status in (201, 422)
    assume(status == 201)
    try:
        await play(world, api, name, steps)
    finally:
        await api.delete(f"/experiments/{name}")


async def play(world, api, name, steps):
    before, recorded, users = [{}] * 12, 0, count()
    for request, rewards, seconds in steps:
        asked = [{"experiment": name, "user_id": next(users), **request, **each} for each in before]
        answers = await api.choose_many(asked)
        assert all(each.get("status", 422) == 422 for each in answers), answers
        decisions = [each for each in answers if "arm" in each]
        assert all(0 < each["probability"] <= 1 for each in decisions), decisions
        recorded += sum(each["mode"] in ("policy", "holdout") for each in decisions)
        if decisions and "state" in request:
            before = [{"after": each["decision_id"]} for each in decisions]
        for turn, reward in enumerate(rewards):
            named = [{"decision_id": each["decision_id"], "arm": each["arm"]} for each in decisions[turn::2]]
            response = await api.post("/reward/batch", json={"rewards": [each | reward for each in named]})
            assert response.status_code == 200, response.text
        await api.results(name)
        await world.advance(seconds, name)

    await world.advance(61, name)
    results = await api.results(name)
    assert results["pending"] == 0
    assert results["decisions"] >= recorded
    assert all(
        arm["reward_sum"] is not None and arm["probability_best"] is not None for arm in results["arms"]
    )
    assert not has_nan(codec.decode(await world.redis.get(Keys(name).state) or codec.encode([])))
    assert (await api.get(f"/experiments/{name}/log")).status_code == 200
    assert (await api.get("/metrics")).status_code == 200
