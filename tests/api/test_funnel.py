"""The simulator's funnel, played against a real service, with steps and rewards that come late."""

import time
from collections import defaultdict

import numpy as np
import pytest

from armwise_lab.simulate.journeys.worlds import funnel

pytestmark = pytest.mark.system

ROUNDS, ARRIVALS, ROUND_SECONDS = 80, 60, 0.1
MEAN_DELAY_ROUNDS = 8
OUTCOMES = funnel().outcomes


def share_of_tours(client, request_for, ending):
    """In the last quarter of the rounds. A next step comes a round later, and a reward some rounds later."""
    rng, users, due, tours = np.random.default_rng(0), [], defaultdict(list), []
    for now in range(ROUNDS):
        asking, users = [*users, *[("landing", None)] * ARRIVALS], []
        requests = [{"arms": list(OUTCOMES[state]), **request_for(state, after)} for state, after in asking]
        decisions = client.post("/choose/batch", json={"requests": requests}).json()["results"]
        tours.append(np.mean([decision["arm"] == "tour" for decision in decisions[-ARRIVALS:]]))
        for (state, _), decision in zip(asking, decisions, strict=True):
            outcomes = OUTCOMES[state][decision["arm"]]
            place = np.cumsum([outcome.chance for outcome in outcomes]).searchsorted(rng.random())
            if place < len(outcomes) and outcomes[place].next_state:
                users.append((outcomes[place].next_state, decision["decision_id"]))
            elif place < len(outcomes):
                reward = {"decision_id": decision["decision_id"], **ending}
                due[now + rng.geometric(1 / MEAN_DELAY_ROUNDS)].append(reward)
        if due[now]:
            receipts = client.post("/reward/batch", json={"rewards": due[now]}).json()["results"]
            assert {receipt["outcome"] for receipt in receipts} == {"accepted"}
        time.sleep(ROUND_SECONDS)
    return np.mean(tours[-ROUNDS // 4 :])


def test_psrl_finds_the_first_step_that_pays_nothing_at_once(service):
    with service.client() as client:
        client.put("/experiments/funnel", json={"policy": {"kind": "psrl"}}).raise_for_status()
        share = share_of_tours(
            client,
            lambda state, after: {"experiment": "funnel", "state": state, "after": after},
            {"final": True},
        )
        states = client.get("/experiments/funnel/results").json()["states"]

    assert share > 0.8
    assert {each["state"]: each["best_arm"] for each in states} == {
        "landing": "tour",
        "plans": "table",
        "checkout": "one-page",
    }


def test_a_bandit_for_each_step_does_not(service):
    with service.client() as client:
        for state in OUTCOMES:
            client.put(f"/experiments/{state}", json={}).raise_for_status()
        assert share_of_tours(client, lambda state, after: {"experiment": state}, {}) < 0.1
