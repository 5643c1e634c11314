import json

import pytest

from tests.deploy.tools import DEPLOY, attempt
from tests.servers import Service

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(
        tmp_path_factory.mktemp("service"), ARMWISE_ADMIN_KEY="admin", ARMWISE_API_KEY="api"
    ) as running:
        yield running


def k6(service, *options, **env):
    brief = {"URL": service.url, "RATE": "150", "DURATION": "2", "DELAY": "0.05", "MAX_P99": "5000"}
    keys = {"ARMWISE_ADMIN_KEY": "admin, old", "ARMWISE_API_KEY": "api,old"}
    quiet = ["--quiet", "--no-usage-report", "--address=127.0.0.1:0"]
    return attempt("k6", "run", *quiet, *options, DEPLOY / "k6/readers.js", **brief | keys | env)


def experiments(service):
    with service.client("admin") as admin:
        return [each["name"] for each in admin.get("/experiments").json()["experiments"]]


def test_its_totals_equal_the_services_and_it_removes_its_experiment(service, tmp_path):
    # A busy test machine may drop arrivals, which is not what is checked here.
    done = k6(service, "--no-thresholds", f"--summary-export={tmp_path / 'summary.json'}")
    assert done.returncode == 0, done.stderr
    metrics = json.loads((tmp_path / "summary.json").read_text())["metrics"]
    for total in ("decisions", "rewards"):
        assert metrics[f"driver_{total}"]["count"] == metrics[f"service_{total}"]["value"] > 0
    assert metrics["http_req_failed"]["value"] == 0
    assert experiments(service) == []


def test_a_crossed_threshold_sets_the_exit_code_and_a_shared_experiment_stays(service):
    done = k6(service, MAX_P99="0.001", DURATION="1", RUN="shared")
    assert done.returncode == 99
    assert "http_req_duration{name:choose}" in done.stderr
    with service.client("admin") as admin:
        assert admin.delete("/experiments/loadtest-shared").status_code == 204


def test_a_wrong_key_stops_it_with_the_reason(service):
    done = k6(service, ARMWISE_ADMIN_KEY="wrong")
    assert done.returncode != 0
    assert "send a valid key" in done.stderr
