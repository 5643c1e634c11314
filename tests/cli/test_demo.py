import signal
import sys

import pytest

from tests.cli.test_serve import is_running
from tests.servers import Service, eventually


class Demo(Service):
    def __init__(self, folder, **env):
        super().__init__(folder, TMPDIR=str(folder), **env)
        self.words = [sys.executable, "-m", "armwise", "demo", "--port", str(self.port)]

    def answers(self):
        return f"    {self.url}/\n" in self.output


def results(http, name):
    return http.get(f"/experiments/{name}/results").json()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_it_uses_no_store_of_the_users_and_leaves_nothing_behind(tmp_path, how):
    own = {"ARMWISE_REDIS_URL": f"unix://{tmp_path}/own.sock", "ARMWISE_DATA_DIR": str(tmp_path / "own")}
    with Demo(tmp_path, **own) as demo, demo.client() as http:
        eventually(lambda: results(http, "front-page")["decisions"])
        (lock,) = tmp_path.glob("armwise-demo-*/server.lock")
        store = int(lock.read_text())
        assert demo.stop(how) == 0

    assert not is_running(store)
    assert [file.name for file in tmp_path.iterdir()] == ["output.log"]
    assert "Traceback" not in demo.output


def test_readers_keep_coming_with_keys_set_and_an_experiment_deleted(tmp_path):
    with Demo(tmp_path, ARMWISE_ADMIN_KEY="admin") as demo, demo.client("admin") as http:
        assert http.delete("/experiments/front-page").is_success
        before = results(http, "checkout-button")["decisions"]
        eventually(lambda: results(http, "checkout-button")["decisions"] > before + 100)
        assert http.get("/experiments", headers={"authorization": ""}).status_code == 401


@pytest.mark.system
def test_the_best_arms_come_out_ahead_within_twenty_seconds(tmp_path):
    def leader(name):
        arms = results(http, name)["arms"]
        return next(
            (arm["arm"] for arm in arms if arm["probability_best"] > 0.5 and arm["rewards"] > 100), None
        )

    with Demo(tmp_path) as demo, demo.client() as http:
        best = "Otters return to the river", "Pay securely"
        eventually(lambda: (leader("front-page"), leader("checkout-button")) == best, seconds=20)
