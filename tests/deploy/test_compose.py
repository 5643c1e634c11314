import json
from pathlib import Path

import pytest
import yaml

from tests.deploy.tools import DEPLOY, attempt
from tests.servers import RedisServer, Service

pytestmark = pytest.mark.system

SECRETS = {
    name: name.lower()
    for name in ("ARMWISE_ADMIN_KEY", "ARMWISE_API_KEY", "METRICS_KEY", "REDIS_PASSWORD", "GRAFANA_PASSWORD")
}


def config(**env):
    files = ["--file", DEPLOY / "compose.yaml", "--env-file", "/dev/null"]
    return attempt("docker-compose", *files, "config", "--format", "json", **env)


@pytest.fixture(scope="module")
def services():
    done = config(**SECRETS)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    done = config(**SECRETS | {missing: ""})
    assert done.returncode != 0
    assert missing in done.stderr


def test_only_armwise_and_grafana_are_published_and_only_on_loopback(services):
    published = {name: [port["host_ip"] for port in each.get("ports", [])] for name, each in services.items()}
    assert published == {"armwise": ["127.0.0.1"], "grafana": ["127.0.0.1"], "prometheus": [], "redis": []}


def test_grafana_finds_its_dashboard_and_prometheus(services):
    def outside(path):
        (mount,) = [each for each in services["grafana"]["volumes"] if path.startswith(each["target"])]
        return Path(path.replace(mount["target"], mount["source"], 1))

    def provisioned(kind):
        (file,) = outside(f"/etc/grafana/provisioning/{kind}").iterdir()
        return yaml.safe_load(file.read_text())

    home = outside(services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert list(outside(provisioned("dashboards")["providers"][0]["options"]["path"]).iterdir()) == [home]
    assert provisioned("datasources")["datasources"][0]["url"] == "http://prometheus:9090"


def test_the_service_runs_without_warnings_on_its_settings_and_redis_on_its_own(services, tmp_path):
    store = RedisServer(tmp_path / "redis", *services["redis"]["command"][1:])
    env = dict(services["armwise"]["environment"])
    store.url = env["ARMWISE_REDIS_URL"] = env["ARMWISE_REDIS_URL"].replace(
        "redis:6379", f"127.0.0.1:{store.port}"
    )
    with store, Service(tmp_path / "service", **env) as service:
        with service.client(SECRETS["ARMWISE_ADMIN_KEY"]) as admin:
            assert admin.put("/experiments/news", json={"arms": ["a"]}).status_code == 201
        with service.client(SECRETS["ARMWISE_API_KEY"]) as backend:
            assert backend.post("/choose", json={"experiment": "news"}).is_success
        with service.client(SECRETS["METRICS_KEY"]) as prometheus:
            assert prometheus.get("/metrics").is_success
            assert prometheus.get("/experiments").status_code == 403
        with store.client() as redis:
            assert redis.config_get("appendfsync") == {"appendfsync": "always"}
        assert "WARNING" not in service.output
