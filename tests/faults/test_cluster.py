import signal

import pytest

from armwise.store.keys import STORE
from tests.faults.fleets import Cluster, tell
from tests.faults.readers import EXPERIMENTS
from tests.servers import eventually

pytestmark = pytest.mark.system


@pytest.fixture
def cluster(stage):
    return stage.enter_context(Cluster(stage.folder, replicated=False)).start()


def test_a_shard_that_hangs_touches_only_its_experiments_even_if_it_holds_their_names(stage, cluster):
    hung = cluster.holder(STORE)
    others = [name for name in EXPERIMENTS if cluster.holder(name) is not hung]
    readers = stage.load(stage.service(cluster))

    hung.child.send_signal(signal.SIGSTOP)
    readers.await_mode("degraded", EXPERIMENTS.keys() - others)
    readers.await_progress(others)
    hung.child.send_signal(signal.SIGCONT)

    assert stage.audit().degraded


def test_the_url_of_one_node_leads_to_the_rest_and_every_route_keeps_to_its_slot(stage, cluster):
    http = stage.enter_context(stage.service(cluster.servers[1]).client())
    for name in EXPERIMENTS:
        eventually(lambda name=name: http.put(f"/experiments/{name}", json=EXPERIMENTS[name]).is_success)
    asked = [{"experiment": name, "user_id": user} for name in EXPERIMENTS for user in range(100)]
    decisions = http.post("/choose/batch", json={"requests": asked}).json()["results"]
    rewards = [{"decision_id": each["decision_id"], "arm": each["arm"]} for each in decisions]
    eventually(lambda: http.post("/reward/batch", json={"rewards": rewards}).is_success)

    assert len(http.get("/experiments").json()["experiments"]) == len(EXPERIMENTS)
    assert len({cluster.holder(name) for name in EXPERIMENTS}) == 3
    for name in EXPERIMENTS:
        lines = http.get(f"/experiments/{name}/log").raise_for_status().text.splitlines()
        assert len(lines) == http.get(f"/experiments/{name}/results").json()["decisions"]
        assert http.delete(f"/experiments/{name}").status_code == 204
    assert [key for server in cluster.servers for key in tell(server, "KEYS", "*")] == [STORE.encode()]


def test_a_shard_that_comes_back_empty_is_not_taken_for_a_deletion(stage, cluster):
    readers = stage.load(stage.service(cluster))

    for server in sorted(cluster.servers, key=lambda each: each is cluster.holder(STORE)):
        tell(server, "FLUSHALL")
        lost = [name for name in EXPERIMENTS if cluster.holder(name) is server]
        readers.await_progress(lost, lambda books: books.modes["degraded"] + len(readers.failures))

        assert [each for each in readers.failures if each[2].get("outcome") != "unknown"] == []
