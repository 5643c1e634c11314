"""What is said at the start about a store that cannot be used, or should not be."""

from urllib.parse import quote

import pytest

from tests.cli.test_serve import play, refusal
from tests.faults.fleets import PASSWORD, SENTINEL_PASSWORD, Guarded, Sentinel, speaks_tls, tell
from tests.servers import HOST, Service, eventually, free_port

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    with Guarded(folder / "redis") as redis, Sentinel(folder / "sentinel", redis) as sentinel:
        yield redis, sentinel


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("{scheme}://:mistaken@{redis}?{tls}", "refused the user name or password"),
        ("{scheme}://{redis}?{tls}", "refused the user name or password"),
        ("{scheme}://:{watch}@{sentinel}?{tls}", "that is a Sentinel"),
        ("{scheme}+cluster://:{secret}@{redis}?{tls}", "not a node of a Cluster"),
        ("{scheme}+sentinel://:{secret}@{sentinel}/main?{tls}", "sentinel_password"),
        ("{scheme}+sentinel://{sentinel}/other?sentinel_password={watch}&{tls}", "watches 'other'"),
        ("rediss://:{secret}@{redis}", "certificate was refused"),
    ],
)
def test_a_url_that_can_never_work_stops_the_start_and_no_password_is_shown(servers, tmp_path, url, reason):
    if url.startswith("rediss") and not speaks_tls():
        pytest.skip("this Redis has no TLS")
    redis, sentinel = servers
    secrets = {"secret": quote(PASSWORD, safe=""), "watch": quote(SENTINEL_PASSWORD)}
    places = {"redis": f"{HOST}:{redis.port}", "sentinel": f"{HOST}:{sentinel.port}"}
    filled = url.format(scheme=redis.scheme, tls=redis.options, **places, **secrets)

    said = refusal(Service(tmp_path, ARMWISE_REDIS_URL=filled))

    assert reason in said
    assert not any(each in said for each in ("mistaken", PASSWORD, SENTINEL_PASSWORD, *secrets.values()))


def test_a_user_with_only_the_rights_in_the_manual_can_do_everything(stage):
    redis = stage.redis("--appendfsync", "always")
    rights = "~armwise:* +@read +@write +@scripting -@dangerous +info +time +wait +select"
    tell(redis, "ACL", "SETUSER", "armwise", "on", ">pw", *rights.split())
    service = stage.service(ARMWISE_REDIS_URL=f"redis://armwise:pw@{HOST}:{redis.port}/3")

    assert play(service) == (1, 1)
    assert "WARNING" not in service.output
    assert b"db3:keys" in tell(redis, "INFO", "keyspace")


def test_settings_that_would_evict_or_forget_are_named(stage):
    evicting = stage.service(stage.redis("--maxmemory-policy", "allkeys-lru", "--appendonly", "no"))
    hasty = stage.service(stage.redis())

    eventually(lambda: "allkeys-lru" in evicting.output and "appendonly no" in evicting.output)
    eventually(lambda: "appendfsync everysec" in hasty.output)


def test_a_store_that_is_away_at_the_start_is_waited_for(stage):
    redis = stage.redis()
    redis.stop()
    service = stage.service(redis)
    http = stage.enter_context(service.client())
    assert http.get("/readyz").status_code == 503

    redis.start()

    eventually(lambda: http.get("/readyz").is_success)
    assert play(service) == (1, 1)


def test_sentinels_that_are_away_are_waited_for_too(stage):
    service = stage.service(ARMWISE_REDIS_URL=f"redis+sentinel://{HOST}:{free_port()}/main")

    with service.client() as http:
        assert http.post("/choose", json={"experiment": "e"}).status_code == 503
    assert service.stop() == 0
    assert "Traceback" not in service.output
