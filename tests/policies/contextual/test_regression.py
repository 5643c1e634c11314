"""The model's arithmetic, against closed forms and SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special

from armwise_policies import codec
from armwise_policies.events import Decisions, Events, Rewarded
from armwise_policies.experiment import Experiment
from armwise_policies.models.context.links import Logistic
from armwise_policies.models.context.newton import Newton, Parts

RATES = np.array([[0.02, 0.06], [0.05, 0.03]])
"""By segment and arm."""
SEGMENTS = np.array([{"segment": "x"}, {"segment": "y"}])


def show_evenly(page, rates, size, times=1, **options):
    for _ in range(times):
        segment, arm = page.rng.integers(2, size=(2, size))
        page.show(arm, SEGMENTS[segment], page.clicks(rates[segment, arm]), **options)


def gaps(page):
    return np.diff(page.scores(*SEGMENTS)[0]).ravel()


def test_newtons_step_is_the_minimum_of_the_whole_quadratic():
    rng = np.random.default_rng(0)
    x, seat, cohort, z = (
        rng.normal(size=(60, 2)),
        rng.integers(3, size=60),
        rng.integers(2, size=60),
        rng.normal(size=(3, 2)),
    )
    x[:, 0] = 1
    precision = Parts(np.array([2.0, 3.0]), np.full((2, 2), 0.5), np.array([1.0, 4.0]))
    gradient = Parts(*(100 * rng.normal(size=shape) for shape in [(3, 2), (2, 2), 2]))

    def cost(flat):
        own, shared, level = step = Parts(flat[:6].reshape(3, 2), flat[6:10].reshape(2, 2), flat[10:])
        prior = sum(
            (p * v**2).sum() for p, v in zip(precision, (own - z @ shared, shared, level), strict=True)
        )
        return ((((x * own[seat]).sum(axis=1) + level[cohort]) ** 2).sum() + prior) / 2 - gradient.dot(step)

    hessians = np.array([x[seat == a].T @ x[seat == a] for a in range(3)])
    cross = np.array([[x[(seat == a) & (cohort == c)].sum(axis=0) for a in range(3)] for c in range(2)])
    step = Newton(hessians, cross, z, precision).solve(gradient)
    assert cost(np.concatenate(step, axis=None)) == pytest.approx(
        optimize.minimize(cost, np.zeros(12)).fun, rel=1e-3
    )


@pytest.mark.parametrize("rates", [RATES, 15 * RATES], ids=["rare", "common"])
def test_pooled_rows_give_the_log_odds_and_their_textbook_error(site, rates):
    page = site()
    show_evenly(page, rates, size=1000, times=80)

    error = np.sqrt((1 / (20_000 * rates * (1 - rates))).sum(axis=1))
    assert len(page.model.chance.recent.rows) < 2000
    assert (np.abs(gaps(page) - np.diff(special.logit(rates)).ravel()) < 3 * error).all()
    assert np.linalg.norm(page.scores(*SEGMENTS)[1], axis=1) == pytest.approx(error, rel=0.15)


@pytest.mark.parametrize("rate", [0.3, 0.6, 0.7, 0.8, 0.9, 0.97])
def test_one_fold_finds_a_rate_that_is_far_from_the_usual_one(site, rate):
    page = site("a")
    page.show([0] * 1000, [None] * 1000, np.arange(1000) < 1000 * rate)
    assert special.expit(page.scores(None)[0] + Logistic.centre) == pytest.approx(rate, abs=0.02)


def test_amounts_give_the_means_and_their_textbook_error(site):
    page, means = site(reward={"kind": "numeric"}), 1000 + 100 * RATES
    for _ in range(20):
        segment, arm = page.rng.integers(2, size=(2, 500))
        page.show(arm, SEGMENTS[segment], page.rng.normal(means[segment, arm], 2))

    scale = page.model.size.link.scale
    assert scale * gaps(page) == pytest.approx([4, -2], abs=0.2)
    assert scale * page.scores(*SEGMENTS)[1] == pytest.approx(np.full((2, 2), 2 / 50), rel=0.15)


def test_what_is_learned_does_not_depend_on_how_often_it_folds(site):
    rng, size, arms = np.random.default_rng(1), 30_000, site().arms
    segment, arm = rng.integers(2, size=(2, size))
    decided = Decisions(
        arms=arms, arm=arm, time=np.linspace(0, 60, size, endpoint=False), context=SEGMENTS[segment]
    )
    clicked = decided.where(rng.random(size) < 3 * RATES[segment, arm])
    rewarded = Rewarded(
        of=clicked,
        value=np.ones(len(clicked.arm)),
        arrived=clicked.time + rng.exponential(5, len(clicked.arm)),
    )

    def learned(step):
        page = site()
        for start in np.arange(0, 60, step):
            now, since = (decided.time // step == start // step), (rewarded.arrived // step == start // step)
            page.experiment.fold(
                Events(now=start + step, decided=decided.where(now), rewarded=[rewarded.where(since)])
            )
        return gaps(page)

    assert learned(0.5) == pytest.approx(learned(60), abs=0.04)  # Their standard error is 0.06.


def test_rewards_that_come_long_after_their_decisions_were_pooled_still_teach(site):
    page = site()
    show_evenly(page, RATES, size=2000, times=20, delay=3600)
    assert page.chances(*SEGMENTS) == pytest.approx(0.5, abs=0.02)

    page.wait(4000)
    assert gaps(page) == pytest.approx(np.diff(special.logit(RATES)).ravel(), abs=0.3)


def test_a_slot_multiplies_revenue(site):
    page, rates, attention = site(reward={"kind": "numeric"}), np.array([0.4, 0.2]), np.array([1, 0.25])
    for _ in range(20):
        arm = np.where(page.rng.random((1000, 1)) < 0.5, [0, 1], [1, 0])
        revenue = page.clicks(rates[arm] * attention) * page.rng.exponential(50, arm.shape)
        page.show(arm.ravel(), [None] * 2000, revenue.ravel(), np.tile([0, 1], 1000))
    assert page.model.size.link.scale * page.scores(None)[0][0] == pytest.approx([20, 10], rel=0.07)


def test_rewards_that_add_up_count_as_one_of_their_total(site):
    page = site(reward={"kind": "numeric"})
    decided = Decisions(arms=page.arms, arm=np.arange(4000) % 2, time=np.full(4000, page.now))
    first = Rewarded(of=decided, value=np.full(4000, 5.0), arrived=decided.time).where(np.arange(2000))
    further = replace(first, before=first.value).where(first.of.arm == 1)
    page.experiment.fold(Events(now=page.now + 1, decided=decided, rewarded=[first]))
    page.experiment.fold(Events(now=page.now + 2, rewarded=[further]))
    assert page.model.size.link.scale * page.scores(None)[0][0] == pytest.approx([2.5, 5], rel=0.02)


def test_a_stored_model_goes_on_as_the_original_does(site):
    page, copy = site(), site()
    show_evenly(page, RATES, size=1000, times=4)
    knowledge, totals = codec.decode(codec.encode([page.experiment.knowledge, page.experiment.totals]))
    copy.experiment, copy.now = Experiment(page.experiment.settings, knowledge, totals), page.now

    for each in page, copy:
        each.rng = np.random.default_rng(1)
        show_evenly(each, RATES, size=1000, times=2)
    assert (page.chances(*SEGMENTS) == copy.chances(*SEGMENTS)).all()


def test_a_snapshot_is_not_changed_by_later_folds(site):
    page = site()
    show_evenly(page, RATES, size=500)
    snapshot, before = page.experiment.snapshot(page.rng), page.chances(*SEGMENTS)
    show_evenly(page, RATES[::-1], size=3000)
    assert (snapshot.probabilities(page.ask(list(SEGMENTS))) == before).all()
