"""Service replicas inside the test's own event loop, on a store whose clock the test moves."""

from contextlib import AsyncExitStack
from types import SimpleNamespace

import httpx
import numpy as np
import orjson
import redis.asyncio

from armwise.api.app import create_app
from armwise.config import Config
from armwise.engine.worker import Worker
from armwise.metrics import Metrics
from armwise.store.connection.durability import ReplicaCounts
from armwise.store.connection.link import Link
from armwise.store.connection.topology import OneServer
from armwise.store.connection.urls import Endpoint
from armwise.store.entries import TICKS
from armwise.store.keys import Keys


class Api(httpx.AsyncClient):
    """One replica, with short ways to call it about the experiment "e"."""

    def __init__(self, app):
        super().__init__(transport=httpx.ASGITransport(app), base_url="http://localhost:8000")
        self.engine = app.engine

    async def define(self, name="e", **settings):
        return _ok(await self.put(f"/experiments/{name}", json=settings))

    async def choose(self, experiment="e", **request):
        return _ok(await self.post("/choose", json={"experiment": experiment, **request}))

    async def choose_many(self, requests):
        """A number of plain requests, or a list of further fields."""
        requests = [{}] * requests if isinstance(requests, int) else requests
        body = {"requests": [{"experiment": "e", **request} for request in requests]}
        return _ok(await self.post("/choose/batch", json=body))["results"]

    async def reward(self, decision=None, **request):
        """The outcome."""
        named = {"decision_id": decision["decision_id"]} if decision else {"experiment": "e"}
        return (await self.post("/reward", json=named | request)).json()["outcome"]

    async def reward_many(self, decisions, **fields):
        body = {"rewards": [{"decision_id": decision["decision_id"], **fields} for decision in decisions]}
        return [each["outcome"] for each in _ok(await self.post("/reward/batch", json=body))["results"]]

    async def results(self, name="e"):
        return _ok(await self.get(f"/experiments/{name}/results"))

    async def lines(self, route="log", **query):
        response = await self.get(f"/experiments/e/{route}", params=query)
        assert response.status_code == 200, response.text
        return [orjson.loads(line) for line in response.content.splitlines()]


class World(AsyncExitStack):
    def __init__(self, pool):
        super().__init__()
        self.pool = pool
        self.redis = redis.asyncio.Redis(connection_pool=pool)
        self.push_async_callback(pool.disconnect)
        self._seeds = iter(range(1_000))

    async def replica(self, **config):
        metrics = Metrics()
        rng = np.random.default_rng(next(self._seeds))
        link = Link(self._topology(), metrics)
        self.push_async_callback(link.close)
        app = create_app(Worker(Config(**config), link, metrics, rng))
        await self.enter_async_context(app.engine.running())
        return await self.enter_async_context(Api(app))

    def _topology(self):
        url = SimpleNamespace(endpoints=[Endpoint("world")], connect=lambda _: self.pool.make_connection())
        return OneServer(url, ReplicaCounts(fixed=0))

    async def advance(self, seconds, name="e"):
        """An experiment's clock never goes back, so setting it ahead is time passing."""
        now, micros = await self.redis.time()
        clock = max(int(await self.redis.hget(Keys(name).meta, "clock")), now * TICKS + micros)
        await self.redis.hset(Keys(name).meta, "clock", clock + int(seconds * TICKS))

    async def dump(self):
        return {key: await self.redis.dump(key) for key in await self.redis.keys()}

    async def restore(self, dump):
        async with self.redis.pipeline(transaction=True) as pipeline:
            pipeline.flushall()
            for key, value in dump.items():
                pipeline.restore(key, 0, value)
            await pipeline.execute()


def _ok(response):
    assert response.is_success, response.text
    return response.json()
