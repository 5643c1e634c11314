"""No accepted input may stop the fold or leave a NaN behind."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from armwise_policies import codec
from armwise_policies.events import Decisions, Events, Rewarded
from armwise_policies.experiment import Experiment
from armwise_policies.policies import bandits
from armwise_policies.snapshot import Ask
from tests.policies.history import START, ask_all, estimates, experiment_of

AMOUNTS = [1.0, -1.0, 0.0, 2.5, 1e-320, -1e-300, 1e-9, 1e9, 1e50, -1e50]
POLICIES = [{"kind": each.model_fields["kind"].default} for each in bandits.POLICIES]


def some(values):
    return st.lists(st.sampled_from(values), min_size=1, max_size=3)


@st.composite
def histories(draw):
    amounts = draw(st.none() | some(AMOUNTS))
    means = st.sampled_from(AMOUNTS if amounts else [0, 1e-300, 0.5, 1])
    prior = st.none() | st.fixed_dictionaries({"mean": means, "weight": st.sampled_from([1e-300, 1, 1e12])})
    experiment = experiment_of(
        [{"id": name, "prior": draw(prior)} for name in "abcde"[: draw(st.integers(1, 5))]],
        reward={
            "kind": "numeric" if amounts else "binary",
            "window_seconds": draw(st.sampled_from([1, 10**6])),
        },
        half_life_seconds=draw(st.sampled_from([None, None, 0.001, 1, 1000])),
        policy=draw(st.sampled_from([{}, {}, {}, {"posterior": "gaussian"}, *POLICIES])),
    )
    return {
        "experiment": experiment,
        "amounts": amounts,
        "gaps": draw(some([0, 0.001, 0.05, 30, 10**6])),
        "counts": draw(some([1, 1, 1000, 10**8])),
        "rates": draw(some([0, 0.02, 0.5, 1])),
        "slots": draw(some([0, 0, 1, 49])),
        "folds": draw(st.sampled_from([1, 3, 10, 45])),
        "rng": np.random.default_rng(draw(st.integers(0, 999))),
    }


def play(experiment, amounts, gaps, counts, rates, slots, folds, rng):
    arms, now, made = experiment.settings.listed, START, []
    for _ in range(folds):
        size = rng.integers(1, 8)
        times = now + rng.choice(gaps, size).cumsum()
        columns = {"count": rng.choice(counts, size), "slot": rng.choice(slots, size)}
        decided = Decisions(arms=arms, arm=rng.integers(len(arms), size=size), time=times, **columns)
        made.append((decided, np.zeros(size)))
        now = times[-1] + rng.choice(gaps)
        of, totals = made[rng.choice([-1, rng.integers(len(made))])]
        paid = (rng.random(len(totals)) < rng.choice(rates)) & ((totals == 0) | bool(amounts))
        value = rng.choice(amounts or [1.0], len(totals))
        rewarded = Rewarded(of=of, value=value, before=totals.copy(), arrived=np.full(len(totals), now))
        totals += value * paid
        experiment.fold(Events(now=now, decided=decided, rewarded=[rewarded.where(paid)]))


@settings(max_examples=60)
@given(histories())
def test_any_history_leaves_true_probabilities_and_finite_estimates(history):
    play(**history)
    stored, rng = history["experiment"], history["rng"]
    experiment = Experiment(stored.settings, *codec.decode(codec.encode([stored.knowledge, stored.totals])))

    found = estimates(experiment)
    assert np.isfinite(found).all()
    assert ((found.low <= found.mean) & (found.mean <= found.high)).all()
    assert np.array_equal(found, estimates(stored))
    shared = ask_all(experiment, size=2)
    for ask in (shared, Ask(shared.arms, shared.offers.repeat(2, axis=0), 2, len(shared.arms))):
        choices = experiment.snapshot(rng).decide(ask, rng)
        assert ((choices.probability > 0) & (choices.probability <= 1 + 1e-12)).all()
        assert np.allclose(choices.first_slot.sum(axis=1), 1)
