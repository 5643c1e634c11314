import json
import re
import shutil

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.deploy.tools import DEPLOY, find, run
from tests.servers import ROOT, Process, Service, eventually, free_port

pytestmark = pytest.mark.system

FOLDER = DEPLOY / "prometheus"
RULES = [
    rule for group in yaml.safe_load((FOLDER / "alerts.yml").read_text())["groups"] for rule in group["rules"]
]
DASHBOARD = DEPLOY / "grafana/dashboards/armwise.json"
MANUAL = ROOT / "docs/monitoring.md"
METRIC = re.compile(r"\barmwise_\w+")


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """With two workers, as their metrics take another way out than a single one's."""
    folder = tmp_path_factory.mktemp("service")
    with Service(folder, "--workers", 2, ARMWISE_ADMIN_KEY="admin", ARMWISE_API_KEY="metrics") as service:
        with service.client("admin") as admin:
            admin.put("/experiments/news", json={"arms": ["a", "b"]})
            decision = admin.post("/choose", json={"experiment": "news"}).json()
            admin.post("/reward", json={"decision_id": decision["decision_id"]})
            admin.get("/experiments/news/results")
        yield service


@pytest.fixture(scope="module")
def samples(service):
    def scrape():
        """From a worker that has heard of the experiment and of the store, which takes each a moment."""
        text = client.get("/metrics").text
        return "armwise_store_used_bytes" in text and 'rank="1"' in text and text

    with service.client("metrics") as client:
        families = text_string_to_metric_families(eventually(scrape))
    return [
        sample for family in families for sample in family.samples if not sample.name.endswith("_created")
    ]


class Prometheus(Process):
    """On the settings of deploy/, but for where the key and the service are, and how often it scrapes."""

    def __init__(self, folder, service):
        shutil.copytree(FOLDER, folder)
        (folder / "key").write_text("metrics")
        text = (FOLDER / "prometheus.yml").read_text().replace("/run/secrets/metrics_key", "key")
        text = text.replace("armwise:8000", f"127.0.0.1:{service.port}").replace("15s", "1s")
        (folder / "prometheus.yml").write_text(text)
        self.address = f"127.0.0.1:{free_port()}"
        options = [
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            "--web.listen-address",
            self.address,
        ]
        super().__init__([find("prometheus"), *options], folder)

    def get(self, path, **params):
        return httpx.get(f"http://{self.address}{path}", params=params, trust_env=False)

    def answers(self):
        return self.get("/-/ready").is_success

    def query(self, expression):
        return self.get("/api/v1/query", query=expression).raise_for_status().json()["data"]["result"]


def test_the_rules_pass_their_tests_and_each_is_seen_to_fire():
    run("promtool", "check", "rules", "--lint-fatal", FOLDER / "alerts.yml")
    run("promtool", "test", "rules", FOLDER / "alerts_test.yml")
    cases = yaml.safe_load((FOLDER / "alerts_test.yml").read_text())["tests"]
    fired = {check["alertname"] for case in cases for check in case["alert_rule_test"] if check["exp_alerts"]}
    assert fired == {rule["alert"] for rule in RULES}


@pytest.mark.parametrize("file", [FOLDER / "alerts.yml", DASHBOARD], ids=lambda file: file.name)
def test_every_metric_that_is_named_exists(file, samples):
    assert set(METRIC.findall(file.read_text())) - {sample.name for sample in samples} == set()


def test_every_label_value_that_a_rule_names_exists(samples):
    present = {(sample.name, *pair) for sample in samples for pair in sample.labels.items()}
    named = {
        (metric, label, value)
        for rule in RULES
        for metric, label, values in re.findall(r'(armwise_\w+)\{(\w+)[=!~]+"([\w/|]+)"', rule["expr"])
        for value in values.split("|")
    }
    assert named
    assert named - present == set()


def test_the_manual_has_every_metric_and_every_alert(samples):
    text = MANUAL.read_text()
    assert set(METRIC.findall(text)) == {
        re.sub("_(bucket|sum|count)$", "", sample.name) for sample in samples
    }
    assert set(re.findall(r"\bArmwise[A-Z]\w+", text)) == {rule["alert"] for rule in RULES}


def test_a_real_prometheus_fills_every_panel_and_raises_no_alarm(service, tmp_path):
    panels = json.loads(DASHBOARD.read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel.get("targets", [])]
    with Prometheus(tmp_path / "prometheus", service) as prometheus:
        eventually(lambda: prometheus.query("count_over_time(armwise_store_used_bytes[1m]) > 2"), 40)
        for query in queries:
            filled = query.replace("$job", "armwise").replace("$experiment", ".*")
            assert prometheus.query(filled.replace("$__rate_interval", "1m")), query
        assert [rule["alert"] for rule in RULES if prometheus.query(rule["expr"])] == []
