"""How soon the dashboard is ready after many decisions, and what its timeline adds to a fold.

python -m benchmarks.dashboard [--decisions N] [--experiments N]
"""

import argparse
import shutil
import statistics
import time

import numpy as np
from playwright.sync_api import Browser, sync_playwright

from armwise_policies import codec
from armwise_policies.analysis.timeline import Timeline
from armwise_policies.arm_table import ArmTable
from armwise_policies.arms import Arm
from armwise_policies.events import Decisions, Events, Rewarded
from armwise_policies.rules import Rules
from benchmarks.harness import KEY, Rig, rig

_BATCH = 10_000
_VISITS = 5
_PAINTED = """selector => new Promise(done => {
    const look = () => document.querySelector(selector)
        ? requestAnimationFrame(() => done(performance.now())) : requestAnimationFrame(look);
    look();
})"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=10_000_000)
    parser.add_argument("--experiments", type=int, default=300)
    options = parser.parse_args()

    print("| Arms | Timeline's fold of 2,000 decisions and 100 rewards, µs | Stored, KB |\n|--:|--:|--:|")
    for arms in (2, 20, 10_000):
        seconds, size = fold_cost(arms)
        print(f"| {arms:,} | {seconds * 1e6:.0f} | {size / 1e3:.0f} |")

    few = min(options.decisions, 100_000)
    with rig() as stand, sync_playwright() as playwright:
        for number in range(options.experiments - 2):
            stand.call("PUT", f"/experiments/idle-{number}", {"arms": ["a", "b"]})
        fill(stand, "busy", 20, options.decisions)
        fill(stand, "wide", 1_000, few)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        print("\n| Page | Ready, ms: median | Slowest |\n|---|--:|--:|")
        for title, name, last_part in [
            (f"20 arms, {options.decisions:,} decisions", "busy", "#delays rect"),
            (f"1,000 arms, {few:,} decisions", "wide", "#delays rect"),
            (f"The list of {options.experiments} experiments", "", "tbody tr:last-child .badge"),
        ]:
            times = [
                time_to_ready(browser, f"{stand.service.url}/#/{name}", last_part) for _ in range(_VISITS)
            ]
            print(f"| {title} | {statistics.median(times):.0f} | {max(times):.0f} |")


def fill(stand: Rig, name: str, arms: int, decisions: int) -> None:
    """Windows are short, so that most have closed and the page has lifts to draw."""
    rng = np.random.default_rng(0)
    rates = {f"arm {number}": rate for number, rate in enumerate(rng.uniform(0.01, 0.05, arms))}
    stand.call("PUT", f"/experiments/{name}", {"arms": list(rates), "reward": {"window_seconds": 10}})
    for done in range(0, decisions, _BATCH):
        requests = [{"experiment": name}] * min(_BATCH, decisions - done)
        shown = stand.call("POST", "/choose/batch", {"requests": requests})["results"]
        luck = rng.random(len(shown)).tolist()
        clicked = [each for each, draw in zip(shown, luck, strict=True) if draw < rates[each["arm"]]]
        rewards = [{"decision_id": each["decision_id"]} for each in clicked]
        stand.call("POST", "/reward/batch", {"rewards": rewards})


def time_to_ready(browser: Browser, url: str, last_part: str) -> float:
    """Milliseconds from the start of navigation, with an empty cache, until this part has been painted."""
    with browser.new_page() as page:
        page.add_init_script(f"sessionStorage.setItem('armwise-admin-key', '{KEY}')")
        page.goto(url, wait_until="commit")
        return page.evaluate(_PAINTED, last_part)


def fold_cost(arms: int, folds: int = 2_350) -> tuple[float, int]:
    """The median seconds of a fold, twenty of them a second, and the bytes that the timeline then takes."""
    rng, timeline, rules = np.random.default_rng(0), Timeline(), Rules()
    ids = [f"arm {number}" for number in range(arms)]
    table, offered, took = ArmTable(ids), [Arm(id=each) for each in ids], []
    for fold in range(folds):
        rows = (rng.zipf(1.5, 2_000) + fold // 50) % arms  # The favourites keep changing.
        decided = Decisions(arms=offered, arm=rows, row=rows, time=np.full(2_000, fold / 20))
        paid = decided.where(np.arange(100))
        rewarded = Rewarded(of=paid, value=np.ones(100), arrived=paid.time + rng.exponential(size=100))
        events = Events(now=fold / 20, decided=decided, rewarded=[rewarded])
        started = time.thread_time()
        timeline.fold(events, table, rules)
        took.append(time.thread_time() - started)
    return statistics.median(took), len(codec.encode(timeline))


if __name__ == "__main__":
    main()
