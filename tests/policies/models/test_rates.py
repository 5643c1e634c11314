import numpy as np
import pytest

from armwise_policies import codec
from armwise_policies.arms import Arm
from armwise_policies.events import Decisions, Events, Rewarded
from armwise_policies.models.rates import Rates
from tests.policies.history import START, belief, estimates, experiment_of, observe, probabilities, replay

NUMERIC = {"kind": "numeric"}


def readers(size=40_000, seconds=100.0, seed=0):
    """Times, and arms such that b's share grows from a tenth to nine tenths."""
    rng = np.random.default_rng(seed)
    time = np.sort(rng.uniform(0, seconds, size))
    return rng, time, (rng.random(size) < 0.1 + 0.8 * time / seconds).astype(int)


def test_with_prompt_rewards_the_estimates_are_those_of_the_plain_counts():
    found = estimates(observe(experiment_of(), a=(1000, 100), b=(1000, 130)))
    assert found.mean == pytest.approx([0.1, 0.13], abs=0.001)
    assert (found.low[0], found.high[0]) == pytest.approx((0.0826, 0.1198), abs=0.001)  # Jeffreys' interval


@pytest.mark.parametrize("seconds", [1, 100, 80_000])
def test_rewards_on_their_way_count_against_no_arm_at_any_time_scale(seconds):
    rng, time, arm = readers(seconds=seconds)
    clicks, delay = rng.random(len(arm)) < 0.2, rng.exponential(seconds / 8, len(arm))
    experiment = replay(experiment_of(), arm, time, clicks, delay, folds=50)

    decisions, rewards = belief(experiment).counts(experiment.settings.listed)
    assert rewards[1] / decisions[1] < 0.17
    assert estimates(experiment).mean == pytest.approx([0.2, 0.2], rel=0.07)


@pytest.mark.parametrize("numeric", [False, True], ids=["clicks", "amounts"])
def test_a_change_that_hits_all_arms_alike_favours_none(numeric):
    rng, time, arm = readers()
    level = 0.1 + 0.002 * time
    value = rng.normal(level, 0.05) if numeric else rng.random(len(arm)) < level
    experiment = replay(experiment_of(reward=NUMERIC if numeric else {}), arm, time, value, 0, folds=60)

    assert value[arm == 1].mean() > 1.25 * value[arm == 0].mean()
    a, b = estimates(experiment).mean
    assert b / a == pytest.approx(1, abs=0.06)


def test_how_often_it_folds_makes_next_to_no_difference():
    rng, time, arm = readers()
    clicks, delay = rng.random(len(arm)) < 0.1 + 0.001 * time, rng.exponential(3, len(arm))
    once, often = (estimates(replay(experiment_of(), arm, time, clicks, delay, folds)) for folds in (1, 400))
    assert once.mean == pytest.approx(often.mean, rel=0.02)


def test_a_stall_changes_no_estimate_until_the_window_closes():
    experiment = observe(experiment_of(reward={"window_seconds": 100}), a=(1000, 100), b=(1000, 200))
    assert estimates(observe(experiment, at=50, a=(10, 0), b=(9000, 0))).mean == pytest.approx(
        [0.1, 0.2], abs=0.003
    )

    experiment.fold(Events(now=START + 151))
    found = estimates(experiment)
    assert found.mean.max() < 0.06
    assert found.probability_best[1] > 0.9


def test_an_arm_served_alone_is_still_judged_by_its_rewards():
    experiment = observe(observe(experiment_of(), a=(500, 100)), at=10, b=(500, 0))
    found = estimates(experiment)
    assert found.mean == pytest.approx([0.2, 0], abs=0.02)
    assert probabilities(experiment)[0] > 0.99


@pytest.mark.parametrize("kind", ["thompson", "greedy", "bayes_ucb"])
def test_an_arm_gets_no_credit_for_having_been_on_top(kind):
    experiment = experiment_of(policy={"kind": kind})
    observe(experiment, slot=0, a=(9000, 900), b=(1000, 150))
    observe(experiment, slot=1, a=(1000, 20), b=(9000, 270))

    assert estimates(experiment).mean == pytest.approx([0.1, 0.15], rel=0.03)
    assert probabilities(experiment)[1] > 0.99


def test_a_half_life_fades_evidence_but_not_the_prior():
    arms = [{"id": "a", "prior": {"mean": 0.5, "weight": 10}}]
    experiment = observe(experiment_of(arms, half_life_seconds=60), a=(80, 8))
    experiment.fold(Events(now=START + 120))
    assert np.ravel(belief(experiment).counts(experiment.settings.listed)) == pytest.approx([20 + 10, 2 + 5])

    experiment.fold(Events(now=START + 10**6))
    assert estimates(experiment).mean == pytest.approx([0.5])


def test_a_prior_sent_with_a_request_is_remembered():
    experiment, arms = experiment_of([]), [Arm(id="a", prior={"mean": 0.3, "weight": 999})]
    experiment.fold(
        Events(now=START, decided=Decisions(arms=arms, arm=np.zeros(1, int), time=np.full(1, START)))
    )
    assert belief(experiment).estimates([Arm(id="a")]).mean == pytest.approx([0.2997])


@pytest.mark.parametrize("scale", [1e-320, 1e-9, 1e47, -3.0])
def test_numeric_rewards_give_the_same_answer_at_any_scale(scale):
    rng, time, arm = readers(4000)
    value = (rng.random(4000) < 0.1) * rng.integers(1, 40 + 10 * arm) * np.sign(scale)
    plain, scaled = (
        replay(experiment_of(reward=NUMERIC), arm, time, value * each, 0, folds=5) for each in (1, abs(scale))
    )
    assert probabilities(scaled) == pytest.approx(probabilities(plain), abs=0.005)
    assert estimates(plain).mean == pytest.approx([value[arm == each].mean() for each in (0, 1)], rel=0.08)


def test_a_small_gap_between_large_amounts_is_seen():
    rng, time, arm = readers(2000)
    experiment = replay(experiment_of(reward=NUMERIC), arm, time, rng.normal(1e9 + arm / 2), 0, folds=5)
    assert estimates(experiment).mean - 1e9 == pytest.approx([0, 0.5], abs=0.15)
    assert probabilities(experiment)[1] > 0.99


def test_rewards_that_add_up_are_one_total():
    whole, in_parts = experiment_of(reward=NUMERIC), experiment_of(reward=NUMERIC)
    observe(whole, value=7, a=(9, 3))
    observe(in_parts, value=3, a=(9, 3))
    of = Decisions(arms=whole.settings.listed, arm=np.zeros(3, int), time=np.full(3, START))
    more = Rewarded(of=of, value=np.full(3, 4.0), before=np.full(3, 3.0), arrived=of.time)
    in_parts.fold(Events(now=START, rewarded=[more]))
    assert np.array(estimates(in_parts)) == pytest.approx(np.array(estimates(whole)))


@pytest.mark.parametrize("policy", ["thompson", "greedy"])
def test_arms_that_have_left_keep_their_estimates_in_little_space(policy):
    experiment = experiment_of(["0", "1"], policy={"kind": policy})
    for step in range(150):
        observe(
            experiment, at=step, **{str(10 * step + each): (200, 20 + 20 * (each % 2)) for each in range(10)}
        )

    assert estimates(experiment).mean == pytest.approx([0.1, 0.2], abs=0.005)
    assert len(codec.encode(experiment.knowledge.model(Rates))) < 1500 * 110


def test_a_belief_is_left_alone_by_later_folds():
    experiment = observe(
        experiment_of(policy={"kind": "fixed"}, half_life_seconds=5), a=(100, 10), b=(100, 30)
    )
    expected, kept = estimates(experiment), belief(experiment)
    observe(experiment, at=9, a=(100, 90), c=(5, 5))
    assert np.array(kept.estimates(experiment.settings.listed)) == pytest.approx(np.array(expected))


@pytest.mark.parametrize(
    ("a", "b"), [((10**7, 10**7), (100, 0)), ((10**7, 10**7), (10**7, 0)), ((60, 50), (10**9, 9))]
)
def test_arms_at_opposite_extremes_keep_their_own_rates(a, b):
    experiment = observe(experiment_of(), a=a, b=b)
    assert estimates(experiment).mean == pytest.approx([a[1] / a[0], b[1] / b[0]], abs=0.03)
    assert probabilities(experiment)[0] > 0.99


def test_intervals_cover_the_rate_of_a_rising_arm_while_rewards_are_on_their_way():
    covered = 0
    for seed in range(40):
        rng, time, arm = readers(3000, seconds=20, seed=seed)
        clicks, delay = rng.random(3000) < 0.09, np.minimum(1.5 * rng.lognormal(size=3000), 10)
        found = estimates(replay(experiment_of(), arm, time, clicks, delay, folds=1))
        covered += found.low[1] < 0.09 < found.high[1]
    assert covered >= 36
