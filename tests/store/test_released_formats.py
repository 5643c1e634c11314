"""What a released version stored must open, whole, in every later one.

A sample is never rewritten. For a new format, write its sample with
`WRITE_SAMPLE=1 pytest tests/store/test_released_formats.py -k "write and not fakeredis"`.
"""

import gzip
import os
from pathlib import Path

import msgpack
import pytest

from armwise.store.registry import FORMAT

SAMPLES = Path(__file__).with_name("samples")
EXPERIMENTS = {
    "e": ({"sticky": True, "holdout": 0.2, "reward": {"kind": "numeric", "cap": 9}}, {}),
    "slates": ({"policy": {"kind": "contextual_thompson"}}, {"count": 2, "context": {"hour": 3, "os": "x"}}),
    "journey": ({"policy": {"kind": "monte_carlo"}}, {"state": "cart"}),
}
READ = {
    b"string": lambda redis, key: redis.get(key),
    b"hash": lambda redis, key: redis.hgetall(key),
    b"list": lambda redis, key: redis.lrange(key, 0, -1),
    b"set": lambda redis, key: redis.sort(key, alpha=True),
    b"zset": lambda redis, key: redis.zrange(key, 0, -1, withscores=True),
    b"stream": lambda redis, key: redis.xrange(key),
}
WRITE = {
    b"string": lambda redis, key, value: redis.set(key, value),
    b"hash": lambda redis, key, value: redis.hset(key, mapping=value),
    b"list": lambda redis, key, value: redis.rpush(key, *value),
    b"set": lambda redis, key, value: redis.sadd(key, *value),
    b"zset": lambda redis, key, value: redis.zadd(key, dict(value)),
    b"stream": lambda redis, key, value: [redis.xadd(key, fields, at) for at, fields in value],
}


@pytest.mark.skipif("WRITE_SAMPLE" not in os.environ, reason="only for a new format")
async def test_write_a_sample(world, api):
    """Each experiment has 30 settled decisions, 30 open ones, and rewards for a third of each."""
    for name, (settings, request) in EXPERIMENTS.items():
        await api.define(name, arms=["a", {"id": "b", "features": {"n": 1}}], **settings)
        for users in (range(30), range(30, 60)):
            await world.advance(8 * 86_400, name)
            decisions = await api.choose_many([{"experiment": name, "user_id": n, **request} for n in users])
            for decision in decisions[:10]:
                await api.reward(decision, arm=decision["arm"], final=name == "journey")
        assert (await api.results(name))["pending"] == 30
    kinds = {key: await world.redis.type(key) for key in await world.redis.keys()}
    keys = [(key, kind, await READ[kind](world.redis, key)) for key, kind in kinds.items()]
    with (SAMPLES / f"format-{FORMAT}.msgpack.gz").open("xb") as file:
        file.write(gzip.compress(msgpack.packb(keys)))


@pytest.mark.parametrize("stored_format", range(1, FORMAT + 1))
async def test_a_store_of_a_released_format_opens_whole_and_goes_on(world, stored_format):
    sample = gzip.decompress((SAMPLES / f"format-{stored_format}.msgpack.gz").read_bytes())
    async with world.redis.pipeline() as pipeline:
        for key, kind, value in msgpack.unpackb(sample):
            WRITE[kind](pipeline, key, value)
        await pipeline.execute()
    api = await world.replica()

    user = (await api.lines("users"))[0]
    assert (await api.choose(user_id=user["user_id"]))["decision_id"] == user["decision_id"]
    assert sum(line["reward"] for line in await api.lines()) == 20
    for name, (_, request) in EXPERIMENTS.items():
        await world.advance(8 * 86_400, name)
        assert (await api.choose(name, user_id="new", **request))["mode"] in ("policy", "holdout")
        results = await api.results(name)
        assert (results["decisions"], results["rewards"], results["pending"]) == (61, 20, 1)
