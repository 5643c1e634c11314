import re
import shutil
import subprocess

import pytest

from armwise_client import Client
from benchmarks.client import across_kills
from tests.docs.pages import run_page
from tests.servers import ROOT


def test_slates_and_sticky_users_get_their_rewards(service):
    with service.client() as http, Client(service.url, timeout=10) as client:
        http.put("/experiments/page", json={})
        http.put("/experiments/shop", json={"arms": ["a", "b"], "sticky": True, "metrics": {"refund": {}}})
        decision = client.choose("page", arms=["x", {"id": "y"}, 3], count=3, fallback="x")
        client.reward(decision, arm=decision.slate[1].arm)
        client.choose("shop", user_id=7, fallback="a")
        for metric in (None, "refund", None, "misspelt"):
            client.reward(experiment="shop", user_id=7, metric=metric)
        assert "404" in client.choose("nowhere", fallback="a").error
    assert sorted(slot.arm for slot in decision.slate) == ["3", "x", "y"]
    assert client.stats == {"accepted": 3, "duplicate": 1, "invalid": 1, "fallback": 1}


@pytest.mark.system
def test_every_reward_counts_once_though_the_service_is_killed(service):
    books = across_kills(service, 10_000, kills=2)
    assert books["retried"]
    assert books["counted"] == 10_000


@pytest.mark.system
def test_the_manuals_examples_each_count_a_reward(service, tmp_path):
    if not shutil.which("node"):
        pytest.skip("the manual uses Node")
    run_page("docs/client.md", service, tmp_path)
    (script,) = re.findall(r"```js\n(.*?)```", (ROOT / "docs/client.md").read_text(), re.DOTALL)
    script = script.replace("http://127.0.0.1:8000", service.url)
    subprocess.run(["node", "--input-type=module"], input=script, text=True, check=True, timeout=60)
    with service.client() as http:
        assert http.get("/experiments/headline/results").json()["rewards"] == 4
