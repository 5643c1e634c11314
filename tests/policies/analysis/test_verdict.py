import numpy as np
import pytest

from armwise_policies import codec
from armwise_policies.experiment import Experiment
from benchmarks import verdicts
from tests.policies.analysis.trial import Trial


def test_a_winner_has_to_beat_every_other_arm():
    trial = Trial("abc").clicks(a=(5000, 100), b=(5000, 400), c=(5000, 410))
    assert (trial.verdict.state, trial.verdict.contenders) == ("running", ["b", "c"])
    assert "'b' and 'c' cannot be told apart" in trial.verdict.advice

    trial.clicks(a=(5000, 100), b=(5000, 400), c=(5000, 790))
    assert (trial.verdict.state, trial.verdict.winner) == ("winner", "c")
    assert "the control by about 500%. Pin it" in trial.verdict.advice


def test_the_best_arms_are_equivalent_once_they_are_within_the_margin():
    trial = Trial("abc").clicks(a=(50_000, 5000), b=(50_000, 5010), c=(50_000, 100))
    assert trial.verdict.state == "running"

    verdict = trial.change(verdict={"margin": 0.1}).verdict
    assert (verdict.state, verdict.winner, verdict.contenders) == ("equivalent", None, ["a", "b"])
    assert "within 10% of each other, and the other arms are worse" in verdict.advice


def test_arms_without_any_reward_are_not_equivalent():
    assert Trial().clicks(a=(10**7, 0), b=(10**7, 0)).verdict.state == "running"


def just_won():
    trial = Trial().clicks(a=(1000, 100), b=(1000, 160))
    assert trial.verdict.winner == "b"
    return trial


def test_a_verdict_stands_when_the_evidence_slips_back():
    trial = just_won().clicks(a=(1000, 130), b=(1000, 100))

    assert trial.arm("b").lift.interval[0] < 0
    assert trial.verdict.winner == "b"
    assert trial.change(arms=["b", "a"], verdict={"alpha": 0.1}).verdict.winner == "b"


def test_a_verdict_that_new_settings_brought_stands_too():
    trial = Trial(verdict={"alpha": 1e-6}).clicks(a=(1000, 100), b=(1000, 160))
    assert trial.verdict.winner is None
    assert trial.change(verdict={}).clicks(a=(1000, 130), b=(1000, 100)).verdict.winner == "b"


def test_a_verdict_falls_when_the_opposite_is_shown():
    assert just_won().clicks(a=(5000, 1500), b=(5000, 500)).verdict.winner == "a"


@pytest.mark.parametrize("change", [{"arms": ["a", "b", "c"]}, {"verdict": {"alpha": 1e-6}}])
def test_a_harder_question_reopens_the_verdict(change):
    assert just_won().change(**change).verdict.state == "running"


def heavy_tailed():
    sales = np.random.default_rng(0).lognormal(0, 3, 200)
    return Trial(reward={"kind": "numeric"}).settle([*(("a", 1, each) for each in sales), ("b", 200, -1)])


@pytest.mark.parametrize("begin", [just_won, heavy_tailed])
def test_a_verdict_survives_storage(begin):
    experiment = begin().clicks(a=(1000, 130), b=(1000, 100)).experiment
    knowledge, totals = codec.decode(codec.encode([experiment.knowledge, experiment.totals]))

    assert Experiment(experiment.settings, knowledge, totals).results() == experiment.results()


def test_one_huge_reward_holds_the_verdict_back_until_a_cap_starts_afresh():
    rows = [("a", 100, 1), ("a", 900, 0), ("b", 300, 1), ("b", 700, 0)]
    trial = Trial(reward={"kind": "numeric"}).settle([*rows, ("a", 1, 1e6)]).settle(rows)
    assert trial.verdict.state == "running"
    assert "reward.cap" in trial.warnings["heavy_tail"]

    trial.change(reward={"kind": "numeric", "cap": 5}).settle([*rows, ("a", 1, 1e6)])
    assert (trial.verdict.winner, trial.warnings) == ("b", {})


def test_a_few_lucky_draws_of_a_rare_arm_do_not_win():
    trial = Trial().clicks({"a": 0.9999, "b": 0.0001}, a=(20_000, 200), b=(2, 1))
    assert trial.verdict.state == "running"


@pytest.mark.system
@pytest.mark.parametrize("case", verdicts.IDENTICAL, ids=str)
def test_identical_arms_rarely_have_a_winner_however_often_one_looks(case):
    wrong, covered, alarmed = verdicts.errors(case, runs=20)
    assert max(wrong, 1 - covered, alarmed) <= 0.1


def test_a_simulated_test_ends_with_the_best_arm():
    case = verdicts.Case((0.02, 0.03, 0.06), timing="swing")
    visitors, _, right = verdicts.until_verdict(case, runs=5)
    assert right == 1
    assert visitors < 40_000


def test_an_arm_that_has_not_paid_yet_may_pay_seldom_and_much():
    # At 0.3% and 100 a sale, 'a' would earn as much as 'b', and 300 decisions without a sale are likely.
    rows = [("a", 300, 0), ("b", 90, 1), ("b", 210, 0)]
    assert Trial(reward={"kind": "numeric"}).settle(rows).verdict.state == "running"
    assert Trial(reward={"kind": "numeric", "cap": 1}).settle(rows).verdict.winner == "b"
    assert Trial(reward={"kind": "numeric"}).settle(rows * 20).verdict.winner == "b"


_BASKET = verdicts.log_normal(0.5)


@pytest.mark.parametrize(
    "amounts",
    [
        verdicts.log_normal(3),
        verdicts.pareto(1.2),
        verdicts.log_normal(0).mixed(0.03, 25, _BASKET),
        _BASKET.mixed(0.1, -4, verdicts.log_normal(3)),
    ],
    ids=lambda amounts: amounts.label,
)
def test_a_heavy_tail_rarely_wins_or_loses_against_constant_amounts_of_the_same_mean(amounts):
    def has_a_winner(rng):
        trial = Trial(reward={"kind": "numeric"})
        for sales in (10, 5, 5, 10, 10, 20, 20, 40, 40, 80):
            heavy = [("a", 1, amount) for amount in amounts.draw(rng, sales)]
            constant = [("b", 10 * sales, amounts.mean / 10), ("b", 20 * sales, 0)]
            trial.settle([*heavy, ("a", 29 * sales, 0), *constant])
        return trial.verdict.winner is not None

    assert sum(map(has_a_winner, np.random.default_rng(0).spawn(40))) <= 2


def test_a_cap_rules_out_the_large_orders_that_a_verdict_would_wait_for():
    rows = [("a", 100, 10), ("a", 900, 0), ("b", 180, 10), ("b", 820, 0)]
    assert Trial(reward={"kind": "numeric"}).settle(rows).verdict.state == "running"
    assert Trial(reward={"kind": "numeric", "cap": 10}).settle(rows).verdict.winner == "b"
    assert Trial(reward={"kind": "numeric"}).settle(rows * 2).verdict.winner == "b"


@pytest.mark.parametrize("price", [4.2, 9.99, 12.5, 30])
def test_rounding_in_an_arm_that_always_pays_the_same_does_not_hold_up_the_verdict(price):
    rows = [("a", 3_600, 0), ("a", 400, 1_000)] + [("b", 1, price)] * 4_000
    trial = Trial(reward={"kind": "numeric"}).settle(rows)

    assert trial.arm("b").settled_mean.interval[1] < 2 * price
    assert trial.verdict.winner == "a"
