import os

import fakeredis
import pytest
from hypothesis import settings
from redis.asyncio import ConnectionPool

from tests.servers import RedisServer, Service
from tests.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _no_settings_from_outside():
    for name in [name for name in os.environ if name.startswith("ARMWISE_")]:
        del os.environ[name]


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def store_kind():
    """Which store `world` runs on. A suite overrides this to run on a real one too."""
    return "fakeredis"


@pytest.fixture
async def world(request, store_kind):
    if store_kind == "fakeredis":
        pool = fakeredis.FakeAsyncRedis(server=fakeredis.FakeServer(), protocol=2).connection_pool
    else:
        pool = ConnectionPool.from_url(request.getfixturevalue("redis_server").url, protocol=2)
    async with World(pool) as world:
        await world.redis.flushall()
        yield world


@pytest.fixture
async def api(world):
    return await world.replica()


@pytest.fixture
def service(tmp_path):
    """A real `armwise serve` on its embedded store."""
    with Service(tmp_path / "service") as running:
        yield running
