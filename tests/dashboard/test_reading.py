"""What the page of one experiment shows."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.system

PHONE = {"viewport": {"width": 360, "height": 740}}
EVEN = {"policy": {"kind": "fixed"}, "reward": {"window_seconds": 3}}
ODD_IDS = ["<img src=x onerror=alert(1)>", "__proto__", "0", "שלום עולם", '🦦 & "co"', "W" * 512]


def assert_sound(page):
    """Nothing sticks out sideways, and no figure has failed."""
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not re.search(r"NaN|undefined|Infinity|∞|\bnull\b|\[object", page.inner_html("main"))


def test_an_experiment_without_decisions_says_how_to_start_and_then_fills_in_live(backend, visit):
    page = visit(backend.define("fresh"))
    expect(page.locator("#guide")).to_contain_text('{"experiment":"fresh","arms":["a","b"]}')

    backend.play("fresh", 1_234, arms=["a", "b"])
    expect(page.locator("#totals")).to_contain_text("1,234")
    expect(page.locator(".warning")).to_contain_text("No rewards have arrived")
    assert_sound(page)


def test_a_winner_is_named_with_its_lift_and_can_be_pinned_and_unpinned(backend, visit):
    url = backend.define("winner", arms=["old", "new"], holdout=0.2, metrics={"refund": {}}, **EVEN)
    backend.play("winner", 4_000, {"old": 0.1, "new": 0.3}.get, rewards=[{}, {"metric": "refund"}])
    page = visit(url)
    expect(page.locator("#verdict h2")).to_contain_text("new wins")

    results = backend.call("GET", "/experiments/winner/results")
    new = results["arms"][1]
    expect(page.locator("#lifts .up")).to_have_text(f"{new['lift']['estimate']:+.0%}")
    expect(page.locator("#arms tbody tr").last).to_contain_text(f"{new['mean']:.1%}")
    expect(page.locator("#metrics tbody tr").nth(1)).to_contain_text(
        f"{new['metrics']['refund']['mean']:.1%}"
    )
    gain = results["holdout"]["lift"]["estimate"]
    expect(page.locator("#totals")).to_contain_text(f"{gain:+.{int(gain < 1)}%}")
    expect(page.locator("#curves path")).to_have_count(2)
    expect(page.locator("#traffic .legend .arm")).to_have_text(["old", "new", "Holdout"])
    expect(page.locator("#delays")).to_contain_text("in ten within")
    assert_sound(page)

    page.get_by_role("button", name="Pin the winner").click()
    page.get_by_role("dialog").get_by_role("button", name="Pin").click()
    expect(page.locator("#verdict h2")).to_contain_text("Everyone gets new")
    assert backend.settings("winner")["pin"] == "new"
    page.get_by_role("button", name="Unpin").click()
    page.get_by_role("dialog").get_by_role("button", name="Unpin").click()
    expect(page.locator("#verdict h2")).to_contain_text("new wins")


@pytest.mark.parametrize("screen", [{}, PHONE], ids=["desktop", "phone"])
def test_arm_ids_stay_text(backend, visit, screen):
    url = backend.define("odd", arms=[*ODD_IDS, " two\nlines"], **EVEN)
    backend.play("odd", 700, lambda arm: 0.9 if len(arm) == 512 else 0.2)
    page = visit(url, **screen)

    expect(page.locator("#lifts tbody tr")).to_have_count(6)
    assert page.locator("#arms .id").all_text_contents() == [*ODD_IDS, '" two\\nlines"']
    assert page.locator("main img").count() == 0
    assert_sound(page)


def test_a_thousand_arms_show_the_busiest_first_and_a_search_outlasts_updates(backend, visit):
    url = backend.define("many", arms=[f"story {number}" for number in range(1_000)])
    for _ in range(6):
        backend.play("many", 3_000, lambda arm: 0.9 if arm == "story 617" else 0.02)
    page = visit(url, **PHONE)
    names = page.locator("#arms .id")
    expect(names).to_have_count(10)
    expect(names.first).to_have_text("story 617")
    expect(page.locator("#traffic .legend")).to_contain_text("story 617")
    assert_sound(page)

    page.get_by_role("button", name="Show more").click()
    expect(names).to_have_count(20)
    page.get_by_role("searchbox").fill("Story 99")
    backend.play("many", 1)
    expect(page.locator("#totals")).to_contain_text("18,001")
    page.keyboard.type("9")
    expect(names).to_have_text(["story 999"])


@pytest.mark.parametrize("value", [-24.9, 3e-9, 1e40])
def test_amounts_of_any_size_and_sign_are_drawn(backend, visit, value):
    name = f"amounts{value:.0e}".replace("+", "")
    url = backend.define(name, arms=["a", "b"], reward={"kind": "numeric", "window_seconds": 3})
    backend.play(name, 400, lambda arm: 0.5, rewards=[{"value": value}])
    page = visit(url, **PHONE)

    expect(page.locator("#lifts tbody tr")).to_have_count(1)
    expect(page.locator("#curves path")).to_have_count(2)
    expect(page.locator("#reward h2")).to_have_text("Mean reward over time")
    assert_sound(page)


def test_a_journey_shows_each_states_best_arm_and_value(backend, visit):
    url = backend.define("journey", arms=["wait", "offer"], policy={"kind": "psrl"})
    backend.play("journey", 200, {"wait": 0, "offer": 1}.get, rewards=[{"final": True}], state="<cart>")
    (state,) = backend.call("GET", "/experiments/journey/results")["states"]
    page = visit(url)

    expect(page.locator("#states td")).to_have_text(["<cart>", "offer", "200", f"{state['value']:.4g}"])
    assert_sound(page)


def test_arms_keep_their_listed_order_until_a_column_is_chosen(backend, visit):
    url = backend.define("sorted", arms=["poor", "good", "fair"], **EVEN)
    backend.play("sorted", 900, {"poor": 0.1, "good": 0.9, "fair": 0.5}.get)
    page = visit(url)

    expect(page.locator("#arms .id")).to_have_text(["poor", "good", "fair"])
    page.get_by_role("button", name="Reward rate").click()
    expect(page.locator("#arms .id")).to_have_text(["good", "fair", "poor"])


def test_times_are_in_the_viewers_zone(backend, visit):
    url = backend.define("zone", arms=["a"])
    backend.play("zone", 10)
    page = visit(url, timezone_id="Asia/Kathmandu", locale="en-GB")

    def local(stamp):
        return datetime.fromisoformat(stamp).astimezone(ZoneInfo("Asia/Kathmandu"))

    start = local(backend.call("GET", "/experiments/zone/timeline")["start"])
    expect(page.locator(".title")).to_contain_text(f"{local(backend.settings('zone')['created']):%H:%M}")
    expect(page.locator("#traffic")).to_contain_text(f"{start:%M:%S}")
    page.locator("#traffic .readings > div").first.hover()
    expect(page.locator("#traffic .readings span").first).to_be_visible()
    expect(page.locator("#traffic .readings span").first).to_contain_text(f"{start.hour}:{start:%M:%S}")
