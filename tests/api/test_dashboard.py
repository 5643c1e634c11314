import re

import pytest


async def test_the_page_and_its_files_need_no_key_but_the_timeline_does(world):
    api = await world.replica(admin_key=["admin"])
    page = await api.get("/")
    files = re.findall(r'"(dashboard/[^"]+)"', page.text)

    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert {(await api.get(file)).status_code for file in files} == {200}
    assert (await api.get("/dashboard/main.js")).headers["content-type"].startswith("text/javascript")
    assert (await api.get("/experiments/e/timeline")).status_code == 401


async def test_a_file_that_has_not_changed_is_not_sent_again(api):
    etag = (await api.get("/dashboard/main.js")).headers["etag"]
    assert (await api.get("/dashboard/main.js", headers={"if-none-match": etag})).status_code == 304


async def test_the_folder_leads_to_the_page(api):
    assert (await api.get("/dashboard/", follow_redirects=True)).url.path == "/"


@pytest.mark.parametrize("file", ["nothing.js", "cards", "%2e%2e/config.py", "%00"])
async def test_only_the_dashboards_own_files_are_served(api, file):
    assert (await api.get(f"/dashboard/{file}")).json()["code"] == "not_found"


async def test_the_timeline_has_all_that_was_acknowledged_on_any_replica(world, api):
    await api.define(arms=["a"])
    assert (await api.get("/experiments/e/timeline")).json()["start"] is None
    early = await api.choose_many(5)
    await world.advance(1_000)
    await api.choose_many(3)
    await api.reward_many(early[:2])

    timeline = (await (await world.replica()).get("/experiments/e/timeline")).json()
    (arm,) = timeline["arms"]
    assert timeline["bucket_seconds"] == 10
    assert (arm["decisions"][0], arm["decisions"][-1], arm["reward_sum"][0]) == (5, 3, 2)
    assert timeline["delays"][-1] == {"up_to_seconds": 1_200, "rewards": 2}


async def test_an_unknown_experiment_has_no_timeline(api):
    assert (await api.get("/experiments/e/timeline")).json()["code"] == "unknown_experiment"
