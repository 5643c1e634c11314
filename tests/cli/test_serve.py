import os
import signal
import socket

import pytest

from tests.api.test_monitoring import samples
from tests.servers import Service, eventually


def play(service, times=1):
    """Decisions and rewards, each on a connection of its own. Returns the totals."""
    for _ in range(times):
        with service.client() as http:
            http.put("/experiments/e", json={"arms": ["a", "b"]})
            decision = http.post("/choose", json={"experiment": "e"}).json()
            assert http.post("/reward", json={"decision_id": decision["decision_id"]}).is_success
    with service.client() as http:
        results = http.get("/experiments/e/results").json()
    return results["decisions"], results["rewards"]


def refusal(service):
    service.launch()
    assert service.child.wait(30) == 1
    assert "Traceback" not in service.output
    return service.output


def store_pid(service):
    return int((service.folder / "armwise-data/server.lock").read_text())


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def is_listening(service):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", service.port)) == 0


def test_data_survives_a_stop_and_a_kill_that_orphans_the_store(service):
    assert play(service) == (1, 1)
    pid = store_pid(service)
    assert service.stop() == 0
    assert not is_running(pid)

    assert play(service.start()) == (2, 2)
    service.stop(signal.SIGKILL)
    assert play(service.start()) == (3, 3)


def test_a_store_that_is_killed_is_started_again(service):
    play(service)
    os.kill(store_pid(service), signal.SIGKILL)

    with service.client() as http:
        eventually(lambda: http.post("/choose", json={"experiment": "e"}).json()["mode"] == "policy")
        assert http.get("/experiments/e/results").json()["rewards"] == 1


def test_workers_share_the_store_and_the_metrics_and_go_with_their_parent(tmp_path):
    with Service(tmp_path / ("deep" * 30), "--workers", 2) as service:
        assert play(service, times=20) == (20, 20)
        with service.client() as http:
            eventually(lambda: samples(http.get("/metrics").text)["armwise_decisions_total", "policy"] == 20)
        service.stop(signal.SIGKILL)
        eventually(lambda: not is_listening(service))
        assert play(service.start()) == (21, 21)


def test_a_second_serve_on_the_folder_is_refused(service, tmp_path):
    second = Service(tmp_path / "second", ARMWISE_DATA_DIR=str(service.folder / "armwise-data"))
    assert "Another `armwise serve` is using" in refusal(second)
    assert play(service) == (1, 1)


@pytest.mark.parametrize("damage", ["garble", "remove"])
def test_data_that_cannot_be_read_stops_the_start_and_is_left_as_it_is(service, damage):
    play(service)
    service.stop()
    data = service.folder / "armwise-data"
    for file in [each for each in data.rglob("appendonly.aof*") if each.suffix == ".aof"]:
        file.write_bytes(b"?" + file.read_bytes()) if damage == "garble" else file.unlink()
    before = {file: file.read_bytes() for file in data.rglob("appendonly.aof*")}

    assert "cannot be read" in refusal(service)
    assert {file: file.read_bytes() for file in data.rglob("appendonly.aof*")} == before


def test_a_folder_of_a_newer_server_is_refused(service):
    service.stop()
    (service.folder / "armwise-data/server.json").write_text(
        '{"kind": "Redis", "version": [99, 0], "path": ""}'
    )
    assert "written by Redis 99.0" in refusal(service)


def test_the_packaged_server_stands_in_where_none_is_installed(tmp_path):
    pytest.importorskip("falkordb_bin")
    with Service(tmp_path, PATH="") as service:
        assert play(service) == (1, 1)
    assert "falkordb_bin" in (tmp_path / "armwise-data/server.json").read_text()


def test_an_address_beyond_loopback_needs_keys(tmp_path):
    assert "Set ARMWISE_ADMIN_KEY" in refusal(Service(tmp_path, "--host", "0.0.0.0"))
