import shutil
import signal
import subprocess

import pytest

from tests.faults.fleets import QUICK_SYNC, Cluster, Watched, replicas_of, tell
from tests.faults.proxy import Proxy
from tests.servers import HOST, eventually

pytestmark = pytest.mark.system


class Backend:
    def __init__(self, stage, service, name="e"):
        self.http, self.name = stage.enter_context(service.client()), name
        eventually(lambda: self.http.put(f"/experiments/{name}", json={"arms": ["a", "b"]}).is_success)

    def choose(self):
        """A decision that is on record."""

        def attempt():
            decision = self.http.post("/choose", json={"experiment": self.name}).json()
            return decision.get("mode") == "policy" and decision["decision_id"]

        return eventually(attempt, 60)

    def reward(self, decision_id):
        return self.http.post("/reward", json={"decision_id": decision_id})

    def confirmed(self, decision_id):
        return eventually(lambda: self.reward(decision_id).json().get("outcome")) in ("accepted", "duplicate")

    def held(self, decision_id):
        """Whether it is refused for want of replicas, and not confirmed first."""

        def attempt():
            response = self.reward(decision_id)
            assert (response.status_code, response.headers.get("retry-after")) == (503, "1"), response.text
            return "ARMWISE_REDIS_REPLICAS" in response.json()["detail"]

        return eventually(attempt)


@pytest.fixture
def pair(stage):
    primary = stage.redis(*QUICK_SYNC)
    replica = stage.redis("--replicaof", HOST, primary.port)
    eventually(lambda: replicas_of(primary))
    return primary, replica


def test_neither_accepted_nor_duplicate_is_said_before_the_replica_has_the_reward(stage, pair):
    primary, replica = pair
    backend, other = (Backend(stage, stage.service(primary)) for _ in range(2))
    decision = backend.choose()
    replica.child.send_signal(signal.SIGSTOP)

    assert backend.held(decision)
    assert other.held(decision)
    assert backend.choose()

    replica.child.send_signal(signal.SIGCONT)
    assert backend.confirmed(decision)
    assert backend.http.get("/experiments/e/results").json()["rewards"] == 1


def test_the_count_outlasts_a_restart_and_a_failover_until_it_is_set(stage, pair):
    primary, replica = pair
    backend = Backend(stage, stage.service(primary))
    first = backend.choose()
    assert backend.confirmed(first)
    primary.stop(signal.SIGKILL)
    tell(replica, "REPLICAOF", "NO", "ONE")

    restarted = stage.service(replica)
    backend = Backend(stage, restarted)
    assert backend.held(backend.choose())
    assert backend.http.get("/experiments/e/results").json()["rewards"] >= 1
    restarted.stop()

    lowered = stage.service(replica, ARMWISE_REDIS_REPLICAS="0")
    assert Backend(stage, lowered).reward(first).json() == {"outcome": "duplicate"}
    lowered.stop()
    assert Backend(stage, stage.service(replica)).confirmed(first)


def test_a_replica_that_has_only_just_joined_is_waited_for(stage):
    primary = stage.redis(*QUICK_SYNC)
    backend = Backend(stage, stage.service(primary))
    decision = backend.choose()
    replica = stage.redis("--replicaof", HOST, primary.port)
    eventually(lambda: replicas_of(primary))
    replica.child.send_signal(signal.SIGSTOP)

    assert backend.held(decision)


def test_a_backup_tool_is_not_taken_for_a_replica(stage):
    primary = stage.redis(*QUICK_SYNC)
    backend = Backend(stage, stage.service(primary))
    cli = shutil.which("redis-cli") or pytest.skip("it needs redis-cli")
    with subprocess.Popen([cli, "-p", str(primary.port), "--replica"], stdout=subprocess.DEVNULL) as tool:
        try:
            eventually(lambda: replicas_of(primary))
            assert backend.confirmed(backend.choose())
        finally:
            tool.kill()

    assert backend.confirmed(backend.choose())


def test_a_reward_is_held_while_redis_may_not_have_written_it_to_its_file(stage):
    proxy = stage.enter_context(Proxy(stage.redis()))
    backend = Backend(stage, stage.service(proxy))
    decision = backend.choose()
    proxy.on_reply = lambda chunk, port: chunk.replace(b"pending_bio_fsync:0", b"pending_bio_fsync:1")

    assert backend.reward(decision).status_code == 503
    proxy.behave()
    assert backend.confirmed(decision)


def test_a_planned_failover_is_followed_and_a_replica_that_was_down_from_the_start_counts(stage):
    fleet = stage.enter_context(Watched(stage.folder)).start()
    _, absent, present = fleet.servers
    absent.stop()
    backend = Backend(stage, stage.service(fleet))
    decision = backend.choose()
    assert backend.held(decision)
    absent.start()
    assert backend.confirmed(decision)

    fleet.sentinels[0].stop()
    tell(fleet.sentinels[-1], "SENTINEL", "FAILOVER", "main")
    eventually(lambda: fleet.primary in (absent, present) and replicas_of(fleet.primary) == 2, 90)

    assert backend.confirmed(decision)
    assert backend.confirmed(backend.choose())


def test_in_a_cluster_the_count_is_each_shards_own_and_outlasts_a_failover(stage):
    cluster = stage.enter_context(Cluster(stage.folder, replicated=True)).start()
    first, old = stage.service(cluster), cluster.holder("clicks")
    backend = Backend(stage, first, "clicks")
    assert backend.confirmed(backend.choose())
    first.stop()
    old.stop(signal.SIGKILL)
    eventually(lambda: cluster.holder("clicks") is not old, 60)

    second = stage.service(cluster)
    touched, untouched = (Backend(stage, second, name) for name in ("clicks", "amounts"))
    assert touched.held(touched.choose())
    assert untouched.confirmed(untouched.choose())
