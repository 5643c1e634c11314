import re
from base64 import b64decode

import pytest
import yaml

from armwise import __version__
from armwise.config import Config
from tests.deploy.tools import DEPLOY, attempt, run
from tests.servers import Service

pytestmark = pytest.mark.system

CHART, ALERTS = DEPLOY / "helm/armwise", DEPLOY / "prometheus/alerts.yml"
IMAGE = "--set=image.repository=mine/armwise"
GIVEN = {"adminKey": "admin", "apiKey": r"old\,new", "redisUrl": "redis://store"}
EXISTING = (IMAGE, "--set=secret.existing=mine")
EVERYTHING = (
    IMAGE,
    *[f"--set=secret.{name}={value}" for name, value in (GIVEN | {"metricsKey": 123}).items()],
    "--set=monitoring.serviceMonitor=true,monitoring.labels.release=prometheus",
    f"--set-file=monitoring.rules={ALERTS}",
    "--set=env.ARMWISE_LOG_MEGABYTES=64,podAnnotations.team=news,nodeSelector.pool=web",
    "--set=volumes[0].name=ca,volumes[0].secret.secretName=ca,image.pullSecrets[0].name=pull",
    "--set=volumeMounts[0].name=ca,volumeMounts[0].mountPath=/ca",
)
FIXED = (*EXISTING, "--set=autoscaling.enabled=false,disruptionBudget.enabled=false,replicas=3")


def render(*options):
    text = run("helm", "template", "shop", CHART, *options)
    return {each["kind"]: each for each in yaml.safe_load_all(text) if each}


def pod(objects):
    return objects["Deployment"]["spec"]["template"]


def container(objects):
    return pod(objects)["spec"]["containers"][0]


@pytest.mark.parametrize(("options", "version"), [(EXISTING, "1.33"), (EVERYTHING, "1.35"), (FIXED, "1.35")])
def test_it_renders_to_valid_kubernetes_objects(options, version, tmp_path):
    run("helm", "lint", "--strict", CHART, *options)
    built_in = [each for each in render(*options).values() if "coreos" not in each["apiVersion"]]
    (file := tmp_path / "objects.yaml").write_text(yaml.safe_dump_all(built_in))
    said = run("kubernetes-validate", "--strict", "--kubernetes-version", version, file)
    assert said.count("passed") == len(built_in)


@pytest.mark.parametrize("missing", GIVEN)
def test_no_secret_has_a_default(missing):
    others = [f"--set=secret.{name}={value}" for name, value in GIVEN.items() if name != missing]
    done = attempt("helm", "template", CHART, IMAGE, *others)
    assert done.returncode != 0
    assert f"secret.{missing}" in done.stderr


def test_by_default_it_scales_has_a_budget_and_stays_inside_the_cluster():
    objects = render(*EXISTING)
    assert objects.keys() == {"Deployment", "Service", "HorizontalPodAutoscaler", "PodDisruptionBudget"}
    assert objects["Service"]["spec"]["type"] == "ClusterIP"
    assert "replicas" not in objects["Deployment"]["spec"]
    assert objects["HorizontalPodAutoscaler"]["spec"]["scaleTargetRef"]["name"] == "shop-armwise"
    labels = pod(objects)["metadata"]["labels"]
    assert objects["Service"]["spec"]["selector"] == labels
    assert objects["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"] == labels
    assert container(objects)["image"] == f"mine/armwise:{__version__}"
    assert render(*FIXED)["Deployment"]["spec"]["replicas"] == 3


def test_the_pod_gets_real_settings_and_every_key_from_the_secret():
    objects, env = render(*EVERYTHING), {}
    for entry in container(objects)["env"]:
        if "value" in entry:
            env[entry["name"]] = re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], entry["value"])
        else:
            key = entry["valueFrom"]["secretKeyRef"]["key"]
            env[entry["name"]] = b64decode(objects["Secret"]["data"][key]).decode()
    config = Config(**{name[8:].lower(): value for name, value in env.items() if name[:8] == "ARMWISE_"})
    assert (config.admin_key, config.api_key) == (["admin"], ["old", "new", "123"])
    assert (config.redis_url, config.log_megabytes) == ("redis://store", 64)


def test_new_keys_start_new_pods():
    before, after = render(*EVERYTHING), render(*EVERYTHING, "--set=secret.apiKey=newer")
    assert pod(before)["metadata"]["annotations"] != pod(after)["metadata"]["annotations"]


def test_the_operator_gets_the_tested_rules():
    rule = render(*EVERYTHING)["PrometheusRule"]
    assert rule["spec"] == yaml.safe_load(ALERTS.read_text())
    assert rule["metadata"]["labels"]["release"] == "prometheus"


def test_the_probes_pass_without_a_key(tmp_path):
    probes = [value for name, value in container(render(*EXISTING)).items() if name.endswith("Probe")]
    with Service(tmp_path, ARMWISE_ADMIN_KEY="key") as service, service.client() as kubelet:
        assert [kubelet.get(probe["httpGet"]["path"]).status_code for probe in probes] == [200] * 3
