import json
import subprocess
import sys

import pytest

from tests.servers import ROOT, Service, eventually

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def armwise(tmp_path_factory):
    """The command, installed from a built wheel into an environment of its own."""
    folder = tmp_path_factory.mktemp("install")
    pip = [folder / "venv/bin/python", "-m", "pip", "--quiet"]
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    subprocess.run(
        [*pip, "install", "--constraint", ROOT / "constraints.txt", *folder.glob("*.whl")], check=True
    )
    return folder / "venv/bin/armwise"


def outside_the_checkout(armwise, command, folder):
    """With no Redis on the path, either."""
    service = Service(folder)
    service.words, service.env = [armwise, command, "--port", str(service.port)], {"PATH": ""}
    return service


def test_the_wheel_serves_decisions_and_the_dashboard(armwise, tmp_path):
    with outside_the_checkout(armwise, "serve", tmp_path) as service, service.client() as http:
        http.put("/experiments/e", json={"arms": ["a"]})
        assert http.post("/choose", json={"experiment": "e"}).json()["mode"] == "policy"
        assert "text/html" in http.get("/").headers["content-type"]


def test_the_wheel_runs_the_demo(armwise, tmp_path):
    with outside_the_checkout(armwise, "demo", tmp_path) as demo, demo.client() as http:
        name = eventually(lambda: http.get("/experiments").json()["experiments"])[0]["name"]
        assert eventually(lambda: http.get(f"/experiments/{name}/results").json()["rewards"])


def test_the_wheel_simulates(armwise, tmp_path):
    words = [armwise, "simulate", "broken-toes", "--runs", "2", "--json"]
    done = subprocess.run(words, cwd=tmp_path, env={"PATH": ""}, capture_output=True, check=True)
    assert "broken-toes" in json.dumps(json.loads(done.stdout))
