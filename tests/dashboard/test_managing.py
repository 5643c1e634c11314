"""The list, the forms, the key, and a service that goes away."""

import pytest
from playwright.sync_api import expect

from tests.servers import Service

pytestmark = pytest.mark.system


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_an_experiment_is_created_but_never_over_another(backend, visit):
    backend.define("taken", arms=["x"])
    page = visit(backend.url)
    press(page, "New experiment")
    page.fill("[name=name]", "taken")
    page.fill("[name=arms]", " short \n\nlong, with a comma\n")
    page.select_option("[name=purpose]", "test")
    page.fill("[name=window]", "1.5")
    press(page, "Create")
    expect(page.get_by_role("alert")).to_contain_text("already")
    assert backend.settings("taken")["arms"] == ["x"]

    page.fill("[name=name]", "new.test-1")
    press(page, "Create")
    expect(page.locator("#arms .id")).to_have_text(["short", "long, with a comma"])
    created = backend.settings("new.test-1")
    assert (created["sticky"], created["goal"], created["reward"]["window_seconds"]) == (True, "learn", 5_400)


def test_editing_arms_keeps_priors_odd_ids_and_the_other_settings(backend, visit):
    arms = ["gone", {"id": "rich", "prior": {"mean": 0.1, "weight": 5}}, " two\nlines", "two  spaces"]
    page = visit(backend.define("edited", arms=arms, holdout=0.1, half_life_seconds=60))
    before = backend.settings("edited")
    press(page, "Edit arms")
    kept = page.input_value("[name=arms]").removeprefix("gone\n")
    page.fill("[name=arms]", f"{kept}\nrich")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("'rich' is named 2 times")

    page.fill("[name=arms]", f"{kept}\nadded")
    page.select_option("[name=control]", "two  spaces")
    press(page, "Save")
    expect(page.locator("#arms .id").last).to_have_text("added")
    changes = {"arms": [*before["arms"][1:], "added"], "control": "two  spaces", "revision": 2}
    assert backend.settings("edited") == before | changes


def test_an_arm_of_a_weighted_split_is_replaced_with_its_weight(backend, visit):
    policy = {"kind": "fixed", "weights": {"a": 3, "b": 1}}
    page = visit(backend.define("weighted", arms=["a", "b"], policy=policy))
    press(page, "Edit arms")
    page.fill("[name=arms]", "a\nc")
    page.get_by_label("Weight of c").fill("0.5")
    press(page, "Save")
    expect(page.locator("#arms .id").last).to_have_text("c")
    assert backend.settings("weighted")["policy"]["weights"] == {"a": 3, "c": 0.5}


def test_an_edit_does_not_undo_one_made_meanwhile(backend, visit):
    page = visit(backend.define("shared", arms=["a"]))
    press(page, "Edit arms")
    backend.define("shared", arms=["a", "theirs"])
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("meanwhile")
    assert backend.settings("shared")["arms"] == ["a", "theirs"]


def test_of_hundreds_of_experiments_only_those_shown_are_asked_for_results(backend, visit):
    for number in range(300):
        backend.define(f"listed-{number}")
    backend.play("listed-7", 42, arms=["a"])
    page = visit(backend.url)
    expect(page.get_by_text("Waiting")).to_have_count(20)
    fetched = page.evaluate("performance.getEntriesByType('resource').map(each => each.name)")
    assert len({url for url in fetched if url.endswith("/results")}) == 20

    page.get_by_role("searchbox").fill("listed-7")
    expect(page.locator("tbody tr").last.locator("[data-name=Decisions]")).to_have_text("42")
    page.get_by_role("link", name="listed-7", exact=True).click()
    expect(page.locator("#totals")).to_contain_text("42")


@pytest.mark.parametrize("name", ["nothing", "no such/name?"])
def test_an_unknown_experiment_is_said_to_be_so(backend, visit, name):
    expect(visit(f"{backend.url}/#/{name}").locator("h1")).to_have_text("No such experiment")


def test_the_admin_key_is_asked_for_and_kept_until_signing_out(tmp_path, visit):
    with Service(tmp_path, ARMWISE_ADMIN_KEY="admin", ARMWISE_API_KEY="api") as service:
        page = visit(service.url)
        for key, answer in [
            ("wrong", "not valid"),
            ("api", "needs the admin key"),
            ("admin", "No experiments"),
        ]:
            page.get_by_label("Admin key").fill(key)
            press(page, "Sign in")
            expect(page.locator("main")).to_contain_text(answer)
        page.reload()
        with page.context.expect_page() as opened:
            page.get_by_role("link", name="API", exact=True).click()
        expect(opened.value.get_by_text("/choose/batch")).to_be_visible()
        loaded = opened.value.evaluate("performance.getEntriesByType('resource').map(each => each.name)")
        assert all(url.startswith(service.url) for url in loaded)
        press(page, "Sign out")
        expect(page.get_by_label("Admin key")).to_be_visible()


def test_figures_are_marked_out_of_date_while_the_service_is_away(service, visit):
    with service.client() as http:
        http.put("/experiments/e", json={"arms": ["a"]})
    page = visit(f"{service.url}/#/e")
    expect(page.get_by_role("status")).to_have_text("Live")

    service.stop()
    expect(page.get_by_role("status")).to_have_text("Out of date")
    expect(page.locator("#arms .id")).to_have_text("a")
    service.start()
    expect(page.get_by_role("status")).to_have_text("Live")
