import shutil

import httpx
import pytest

from tests.deploy.image import build
from tests.servers import Process, free_port

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    built = build(folder)
    # As in the image, there is no Redis but the packaged one.
    built.env["PATH"] = built.env["PATH"].split(":")[0]
    yield built
    shutil.rmtree(folder)


class Container(Process):
    """The image's command, on loopback. It has started once its own health check passes."""

    def __init__(self, image, **env):
        self.image, self.port = image, str(free_port())
        env |= {"ARMWISE_HOST": "127.0.0.1", "ARMWISE_PORT": self.port}
        super().__init__(image.words("ENTRYPOINT") + image.words("CMD"), image.workdir, image.env | env)

    def answers(self):
        return self.image.run(*self.image.words("HEALTHCHECK"), ARMWISE_PORT=self.port).returncode == 0

    def call(self, method, path, body=None):
        url, headers = f"http://127.0.0.1:{self.port}{path}", {"authorization": "Bearer key"}
        return httpx.request(method, url, json=body, headers=headers, trust_env=False).raise_for_status()


def test_it_serves_stops_cleanly_and_keeps_its_data_in_the_volume(image):
    container = Container(image, ARMWISE_ADMIN_KEY="key")
    with container:
        container.call("PUT", "/experiments/news", {"arms": ["a", "b"]})
        decision = container.call("POST", "/choose", {"experiment": "news"}).json()
        container.call("POST", "/reward", {"decision_id": decision["decision_id"]})
    assert container.child.returncode == 0
    assert container.image.run(*image.words("HEALTHCHECK"), ARMWISE_PORT=container.port).returncode == 1
    assert (image.root / image.said["VOLUME"][1:] / "server.json").exists()
    with container:
        assert container.call("GET", "/experiments/news/results").json()["rewards"] == 1


def test_it_has_no_key_of_its_own_and_will_not_start_without_one(image):
    done = image.run(*image.words("ENTRYPOINT"), *image.words("CMD"))
    assert done.returncode == 1
    assert "needs keys" in done.stderr


def test_its_user_is_not_root_owns_only_the_volume_and_can_read_the_rest(image):
    user = image.said["USER"]
    assert all(int(number) > 0 for number in user.split(":"))
    assert {path: owner for path, owner in image.owners.items() if owner} == {image.said["VOLUME"]: user}
    assert [path for path in (image.root / "opt").rglob("*") if path.stat().st_mode & 0o006 != 0o004] == []


def test_what_was_pruned_leaves_it_small_and_the_other_commands_working(image):
    with Container(image, ARMWISE_ADMIN_KEY="key") as container:
        url = f"http://127.0.0.1:{container.port}"
        container.call("PUT", "/experiments/pruned", {})
        for words in (["export", "pruned", "--url", url], ["loadtest", url, "--duration", "0.2"]):
            done = image.run("armwise", *words, ARMWISE_ADMIN_KEY="key")
            assert done.returncode == 0, done.stderr
    assert image.run("python", "-c", "import armwise_lab.demo").returncode == 0
    assert "simulate " not in image.run("armwise", "--help").stdout
    megabytes = sum(path.lstat().st_size for path in (image.root / "opt").rglob("*")) / 1e6
    print(f"{megabytes:.0f} MB on top of the base image")
    assert megabytes < 300
