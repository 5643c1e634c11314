import json

import polars as pl
import pytest
from typer.testing import CliRunner

from armwise.cli import build


def armwise(*words):
    result = CliRunner().invoke(build(), list(map(str, words)))
    assert result.exit_code == 0, result.output
    return result.stdout


def serve(http, name, settings, requests, reward):
    http.put(f"/experiments/{name}", json=settings).raise_for_status()
    batch = {"requests": [{"experiment": name, **request} for request in requests]}
    decisions = http.post("/choose/batch", json=batch).json()["results"]
    rewards = [{"decision_id": each["decision_id"], **reward(each)} for each in decisions if reward(each)]
    http.post("/reward/batch", json={"rewards": rewards}).raise_for_status()
    return http.get(f"/experiments/{name}/results").json()


def test_exports_add_up_to_the_results_and_can_be_evaluated(service, tmp_path):
    with service.client() as http:
        offered = ["=a", {"id": "b", "features": {"topic": "sport"}}]
        requests = [{"arms": offered, "context": {"hour": number % 24}} for number in range(400)]
        serve(
            http,
            "news",
            {"policy": {"kind": "fixed"}},
            requests,
            lambda each: each["arm"] == "=a" and {"value": 1},
        )
        settings = {
            "arms": ["a", "b"],
            "sticky": True,
            "reward": {"kind": "numeric"},
            "metrics": {"refund": {}},
        }
        users = [{"user_id": number % 50} for number in range(80)]
        results = serve(http, "shop", settings, users, lambda _: {"value": 2.5})

    for path in (tmp_path / "news.jsonl", tmp_path / "news.csv"):
        armwise("export", "news", "--url", service.url, "-o", path)
        report = json.loads(
            armwise("evaluate", path, "--include-open", "--json", "--arm", "=a", "--arm", "b")
        )
        assert report["rows"] == 400
        found = [each["estimates"]["self_normalised"]["estimate"] for each in report["policies"]]
        assert found == pytest.approx([1, 0])

    users = pl.read_csv(armwise("export", "shop", "--url", service.url, "--users", "--format=csv").encode())
    assert users["metrics.refund"].to_list() == [0] * 50
    totals = users.group_by("arm").agg(pl.len(), pl.sum("reward")).rows()
    assert set(totals) == {(arm["arm"], arm["decisions"], arm["reward_sum"]) for arm in results["arms"]}
