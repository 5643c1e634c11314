import gc
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armwise_policies import codec
from armwise_policies.arms import Arm
from armwise_policies.arrays import objects
from armwise_policies.events import Decisions, Events, Rewarded, Settled
from armwise_policies.fields import MAX_LIVE_ARMS
from armwise_policies.snapshot import PerArm

amounts = st.sampled_from([0.0, 1.0, -1.0, 1e50, -1e50, 1e-320, 5e-324, 1.8e9]) | st.floats(-1e50, 1e50)
values = (
    amounts
    | st.integers(-(2**63), 2**63 - 1)
    | st.booleans()
    | st.none()
    | st.text(max_size=1)
    | st.lists(st.sampled_from("xy"))
)
features = st.none() | st.dictionaries(st.sampled_from("pqr"), values)
rounds = st.fixed_dictionaries(
    {
        "contexts": st.lists(features, min_size=1, max_size=4),
        "size": st.sampled_from([1, 5, 700]),
        "rewards": st.lists(amounts, min_size=1, max_size=3),
        "count": st.integers(1, 2),
        "delay": st.sampled_from([0, 2.5, 1e5]),
        "pause": st.sampled_from([0, 1e6]),
        "features": features,
        "prior": st.none()
        | st.fixed_dictionaries(
            {"mean": st.sampled_from([0, 0.5, 1]), "weight": st.sampled_from([1e-9, 1e12])}
        ),
        "settle": st.booleans(),
    }
)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(rounds, min_size=1, max_size=5), st.booleans(), st.sampled_from([None, 1e-3, 3]))
def test_no_accepted_input_raises_or_spoils_the_probabilities(site, history, binary, half_life):
    page = site(reward={"kind": "binary" if binary else "numeric"}, half_life_seconds=half_life)
    for each in history:
        page.arms = [*page.arms, Arm(id=str(len(page.arms)), features=each["features"], prior=each["prior"])]
        rewards = np.array(each["rewards"]) > 0 if binary else np.array(each["rewards"])
        contexts, time = (each["contexts"] * each["size"])[: each["size"]], np.array([page.now])
        arm = page.serve(
            contexts,
            lambda arm, _, earned=rewards: np.resize(earned, arm.shape),
            each["count"],
            each["delay"],
        )
        page.wait(each["pause"])
        if each["settle"] and each["pause"]:
            closed = Decisions(arms=page.arms, arm=arm[0, :1], time=time)
            page.experiment.fold(Events(now=page.now, settled=Settled(of=closed, reward=np.zeros(1))))

        chances = page.chances(*each["contexts"])
        assert (chances > 0).all()
        assert chances.sum(axis=1) == pytest.approx(1)


def test_user_ids_and_timestamps_do_not_grow_the_model(site):
    page = site()
    for _ in range(30):
        users = page.rng.integers(10**6, size=1000).tolist()
        contexts = [
            {"user": f"u{user}", "number": user, "time": page.now, f"flag {user}": True} for user in users
        ]
        page.serve(contexts, lambda arm, _: page.clicks(0.1 + 0.1 * arm))

    assert len(codec.encode(page.model)) < 200_000
    assert page.chances(contexts[0])[0, 1] > 0.9


def test_the_widest_context_and_the_most_arms_fit_in_a_few_megabytes(site):
    page = site(map(str, range(MAX_LIVE_ARMS + 500)))
    contexts = [
        {f"f{i}": value for i, value in enumerate(row)} for row in page.rng.random((100, 1000)).tolist()
    ]
    for arm in np.arange(200) % 7, np.arange(400, 500), np.arange(500, 700):
        page.show(arm, (contexts * 2)[: len(arm)], page.clicks(np.full(len(arm), 0.1)))
        assert len(codec.encode(page.model)) < 6_000_000
    for arm in np.arange(700, MAX_LIVE_ARMS + 500).reshape(2, -1):
        page.show(arm, [None] * len(arm), page.clicks(np.full(len(arm), 0.1)))
        assert len(codec.encode(page.model)) < 6_000_000
    assert page.chances(None).sum() == pytest.approx(1)


def test_a_snapshot_is_freed_without_the_garbage_collector(site):
    page = site([{"id": "a", "prior": {"mean": 1, "weight": 5}}, "b"], reward={"kind": "numeric"})
    page.show([0, 1], [{"x": "y"}] * 2, [1, 2])
    gc.collect()
    gc.disable()
    try:
        page.chances({"x": "y"})
        assert not [each for each in gc.get_objects() if isinstance(each, PerArm)]
    finally:
        gc.enable()


@pytest.mark.parametrize("delay", [0, 100], ids=["decisions", "an upload of rewards"])
def test_a_backlog_is_folded_in_little_memory(site, delay):
    page, size = site(), 30_000
    profiles = objects([{f"f{i}": str(each % (i + 5)) for i in range(12)} for each in range(1000)])
    time, context = page.now + np.linspace(0, 1, size), np.resize(profiles, size)
    decided = Decisions(arms=page.arms, arm=page.rng.integers(2, size=size), time=time, context=context)
    rewarded = Rewarded(of=decided, value=np.ones(size), arrived=time + delay).where(
        page.clicks([0.8] * size)
    )
    tracemalloc.start()
    page.experiment.fold(Events(now=page.now + 1, decided=decided, rewarded=[] if delay else [rewarded]))
    page.experiment.fold(Events(now=page.now + 101, rewarded=[rewarded] if delay else []))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size * len(page.model.chance.layout) * 8 / 2  # Half of one table of all the rows.


def test_an_idle_arm_that_gave_up_its_seat_is_still_known_to_be_poor(site):
    page = site(map(str, range(101)))
    for arm in np.arange(40_000) % 100, 50 + np.arange(40_000) % 50, np.array([100]):
        page.show(arm, [None] * len(arm), page.clicks(np.where(arm < 50, 0.02, 0.2)))

    (mean,), (deviation,) = page.scores(None)
    assert len(page.model.chance.seats) == 64
    assert (mean[:50] + deviation[:50] < mean[50:100].min()).all()
