import numpy as np
import pytest
from scipy import special

from armwise_policies.arms import Arm
from armwise_policies.settings import Settings
from armwise_policies.snapshot import Ask
from tests.policies.history import experiment_of, observe, probabilities

either_policy = pytest.mark.parametrize("kind", ["contextual_thompson", "linucb"])
PHONE, DESK = {"device": "phone"}, {"device": "desk"}


def teach_tastes(page, rounds=20, size=200, amount=1.0):
    """Phones like the first arm, and desks the second."""
    for _ in range(rounds):
        device = page.rng.integers(2, size=(size, 1))
        contexts = [(PHONE, DESK)[each] for each in device[:, 0]]
        page.serve(
            contexts, lambda arm, _, liked=device: amount * page.clicks(np.where(arm == liked, 0.2, 0.05))
        )


@either_policy
def test_each_segment_gets_its_own_best_arm(site, kind):
    page = site("abc", kind)
    teach_tastes(page)
    assert page.chances(PHONE, DESK).diagonal() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("amount", [1e-60, 30.0, 1e50])
def test_amounts_are_learned_on_any_scale(site, amount):
    page = site("abc", reward={"kind": "numeric"})
    teach_tastes(page, amount=amount)
    assert page.chances(PHONE, DESK).diagonal() == pytest.approx(1, abs=0.1)


def test_a_taste_that_is_not_monotone_in_an_amount_is_learned(site):
    page = site()
    for _ in range(20):
        hour = page.rng.integers(24, size=(200, 1))
        by_day = (hour >= 8) & (hour < 17)
        page.serve([{"hour": int(each)} for each in hour[:, 0]], lambda arm, _, liked=by_day: arm == liked)
    assert page.chances({"hour": 2}, {"hour": 12}, {"hour": 22}).argmax(axis=1).tolist() == [0, 1, 0]


def test_features_that_mean_nothing_come_to_be_ignored(site):
    page, rates = site("abcdef"), np.linspace(0.05, 0.1, 6)
    for _ in range(20):
        contexts = [dict(zip("uvwxyz", row, strict=True)) for row in page.rng.normal(size=(1000, 6)).tolist()]
        arm = page.rng.integers(6, size=1000)
        page.show(arm, contexts, page.clicks(rates[arm]))
    # Unshrunk, 24 weights an arm from 250 clicks would make the gap vary by √(2 · 24 / 250) = 0.44.
    assert np.diff(page.scores(*contexts)[0]).std(axis=0).mean() < 0.1


def test_a_feature_that_is_first_sent_late_is_learned(site):
    page = site()
    for _ in range(10):
        page.serve([{"other": "x"}] * 500, lambda arm, _: page.clicks(np.full(arm.shape, 0.125)))
    teach_tastes(page)
    assert page.chances(PHONE, DESK).diagonal() == pytest.approx(1, abs=0.1)


@either_policy
def test_a_late_feature_finds_the_readers_who_dislike_an_established_leader(site, kind):
    page = site("abc", kind)
    for second in range(24):
        desk = page.rng.random((1000, 1)) < 0.2
        contexts = [(PHONE, DESK)[each] if second >= 12 else None for each in desk[:, 0].tolist()]
        page.serve(contexts, lambda arm, _, liked=desk: page.clicks(np.where(arm == liked, 0.3, 0.1)))
    assert page.chances(PHONE, DESK).diagonal() == pytest.approx(1, abs=0.1)


def test_a_new_arm_starts_from_what_similar_ones_have_taught(site):
    page = site({"id": str(each), "features": {"topic": ("sport", "money")[each % 2]}} for each in range(6))
    for _ in range(10):
        device, arm = page.rng.integers(2, size=500), page.rng.integers(6, size=500)
        page.show(
            arm, [(PHONE, DESK)[each] for each in device], page.clicks(np.where(arm % 2 == device, 0.2, 0.05))
        )

    page.arms = [Arm(id=f"new {topic}", features={"topic": topic}) for topic in ("sport", "money")]
    assert page.chances(PHONE, DESK).diagonal() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("settings", [{}, {"kind": "linucb"}, {"reward": {"kind": "numeric"}}])
@pytest.mark.parametrize("seconds", [1, 10])
def test_a_sale_that_moves_from_arm_to_arm_is_followed(site, seconds, settings):
    page = site(**settings)
    for second in range(61):
        sale = second // seconds % 4
        page.arms = [Arm(id=str(each), features={"on_sale": each == sale}) for each in range(4)]
        arm = page.serve(
            [PHONE] * 100, lambda arm, _, sale=sale: page.clicks(np.where(arm == sale, 0.3, 0.05)), delay=2
        )
    assert (arm == sale).mean() > 0.8


@pytest.mark.parametrize("listed", [[], ["a", "b"]])
def test_one_arm_is_scored_by_the_price_that_each_request_gives_it(site, listed):
    page = site()
    page.experiment.configure(Settings(arms=listed, policy={"kind": "contextual_thompson"}))
    for _ in range(30):
        price = page.rng.uniform(10, 50, 8)
        page.arms = [Arm(id="ab"[at % 2], features={"price": each}) for at, each in enumerate(price.tolist())]
        arm = page.rng.integers(8, size=200)
        page.show(arm, [None] * 200, page.clicks(3 / price[arm]))

    arms = [Arm(id=name, features={"price": price}) for price in (12, 45) for name in "ab"]
    ask = Ask(arms, np.array([[0, 3], [2, 1]]), size=2)
    assert page.experiment.snapshot(page.rng).probabilities(ask).diagonal() == pytest.approx(1, abs=0.05)


def test_an_arm_gets_no_credit_for_having_been_on_top(site):
    page, rates, attention = site(), np.array([0.10, 0.15]), np.array([1, 0.2])
    for _ in range(30):
        arm = np.where(page.rng.random((500, 1)) < 0.9, [0, 1], [1, 0])
        page.show(
            arm.ravel(), [PHONE] * 1000, page.clicks(rates[arm] * attention).ravel(), np.tile([0, 1], 500)
        )
    assert page.chances(PHONE)[0, 1] > 0.95


@either_policy
def test_the_true_top_three_are_found_under_strong_position_bias(site, kind):
    page, rates = site("abcdefgh", kind), np.array([0.05, 0.05, 0.12, 0.05, 0.25, 0.05, 0.18, 0.05])
    for _ in range(60):
        slates = page.serve([PHONE] * 300, lambda arm, slot: page.clicks(rates[arm] * 0.35**slot), count=3)
    assert (slates == [4, 6, 2]).all(axis=1).mean() > 0.8


@pytest.mark.parametrize("rate", [0.05, 0.49])
def test_clicks_on_their_way_are_not_taken_for_failures(site, rate):
    page = site()
    for second in range(43):  # The better arm has only been shown in the last three seconds.
        arm = page.rng.integers(2, size=2000) * (second >= 40)
        clicks = page.clicks(rate * np.where(arm, 2, 1))
        page.show(arm, [PHONE] * 2000, clicks, delay=page.rng.exponential(5, 2000))
    assert page.chances(PHONE)[0, 1] > 0.8


@pytest.mark.parametrize(("half_life", "favourite"), [(None, 0), (5, 1)])
def test_old_evidence_fades_with_a_half_life(site, half_life, favourite):
    page = site(half_life_seconds=half_life)
    for second in range(55):
        arm = page.rng.integers(2, size=200)
        page.show(arm, [PHONE] * 200, page.clicks(np.where(arm == (second >= 40), 0.3, 0.1)))
    assert page.chances(PHONE)[0, favourite] > 0.95


@pytest.mark.parametrize(("kind", "unit"), [("binary", 1), ("numeric", 200)])
def test_a_prior_decides_at_first_and_data_overrule_it(site, kind, unit):
    priors = {"a": 0.3 * unit, "b": 0.1 * unit}
    page = site(
        [{"id": name, "prior": {"mean": mean, "weight": 200}} for name, mean in priors.items()],
        reward={"kind": kind},
    )
    assert page.chances(PHONE)[0, 0] > 0.95

    arm = page.rng.integers(2, size=6000)
    page.show(arm, [PHONE] * 6000, unit * page.clicks(np.where(arm, 0.3, 0.1)))
    assert page.chances(PHONE)[0, 1] > 0.95


@pytest.mark.parametrize(("kind", "unit"), [("binary", 1), ("numeric", 200)])
@pytest.mark.parametrize(("priors", "favourite"), [((0.001, 0.9), 0), ((0.1, 0.05), 0), ((0.07, 0.075), 1)])
def test_a_heavy_prior_loses_its_weight_only_if_data_refute_it(site, kind, unit, priors, favourite):
    arms = [{"id": str(mean), "prior": {"mean": mean * unit, "weight": 10**5}} for mean in priors]
    page, rates = site(arms, reward={"kind": kind}), np.array([0.1, 0.05])
    for _ in range(40):
        page.serve([PHONE] * (10 if favourite else 2000), lambda arm, _: unit * page.clicks(rates[arm]))
    assert page.chances(PHONE)[0, favourite] > 0.9


def test_a_better_arm_whose_rewards_come_later_is_not_underrated(site):
    page, rates, delays = site(), np.array([0.06, 0.04]), np.array([20, 0.5])
    for _ in range(60):
        arm = page.rng.integers(2, size=1000)
        page.show(arm, [PHONE] * 1000, page.clicks(rates[arm]), delay=page.rng.exponential(delays[arm]))
    # So far it has had only 0.06 · (1 − (1 − e⁻³) / 3) = 0.041 clicks a decision.
    assert page.chances(PHONE)[0, 0] > 0.99


def test_two_arms_are_matched_with_the_probability_that_each_is_best(site):
    page = site()
    page.experiment.configure(Settings(policy={"kind": "contextual_thompson", "spread": 1, "optimism": 0}))
    teach_tastes(page, rounds=1)
    (mean,), (deviation,) = page.scores(PHONE)
    expected = special.ndtr((mean[0] - mean[1]) / np.hypot(*deviation))
    assert page.chances(PHONE)[0, 0] == pytest.approx(expected, abs=1e-3)


@either_policy
@pytest.mark.parametrize("count", [1, 3])
def test_arms_come_as_often_as_their_probabilities_say(site, kind, count):
    page = site("abcd", kind)
    teach_tastes(page, rounds=1, size=60)
    choices = page.experiment.snapshot(page.rng).decide(page.ask([PHONE] * 8000, count), page.rng)

    for arms, logged in zip(choices.arm.T, choices.probability.T, strict=True):
        for arm in np.unique(arms):
            assert logged[arms == arm].mean() == pytest.approx(np.mean(arms == arm), abs=0.04)


def test_requests_with_their_own_arms_are_scored_as_each_would_be_alone(site):
    page = site("abcde")
    teach_tastes(page, rounds=2)
    snapshot, offers, contexts = (
        page.experiment.snapshot(page.rng),
        np.array([[0, 1, 2], [4, 1, 0]] * 40),
        [PHONE, DESK] * 40,
    )

    together = snapshot.probabilities(Ask(page.arms, offers, 80, 1, contexts))
    alone = [
        snapshot.probabilities(Ask(page.arms, offers[[each]], 1, 1, [contexts[each]]))[0] for each in (0, 1)
    ]
    assert together[-2:] == pytest.approx(np.array(alone), abs=1e-4)


def test_a_change_between_the_two_policies_loses_nothing(site):
    page = site()
    teach_tastes(page)
    page.experiment.configure(Settings(policy={"kind": "linucb"}))
    assert page.chances(PHONE, DESK).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("policy", ["contextual_thompson", "linucb"])
@pytest.mark.parametrize(
    ("kind", "value", "rewards"),
    [
        ("binary", 1, (100, 50, 50)),
        ("numeric", 1e-6, (100, 50, 50)),
        ("numeric", [9e3, 2e3, 2e3], (50, 100, 100)),
        ("numeric", [-1, -3, -3], (1_000, 1_000, 1_000)),
    ],
)
def test_a_switch_from_another_policy_keeps_which_arm_is_best(policy, kind, value, rewards):
    counts = {arm: (1_000, each) for arm, each in zip("abc", rewards, strict=True)}
    experiment = observe(experiment_of("abc", reward={"kind": kind}), value=value, **counts)

    experiment.configure(Settings(arms=list("abc"), reward={"kind": kind}, policy={"kind": policy}))

    assert probabilities(experiment)[0] > 0.95
    counts = {arm: (20, each // 50) for arm, each in zip("abc", rewards, strict=True)}
    assert probabilities(observe(experiment, at=1, value=value, **counts))[0] > 0.95


def test_what_was_taken_over_gives_way_to_new_evidence():
    experiment = observe(experiment_of(), a=(10**7, 10**6), b=(10**7, 10**5))
    experiment.configure(Settings(arms=["a", "b"], policy={"kind": "contextual_thompson"}))

    for at in range(1, 11):
        observe(experiment, at, a=(3_000, 30), b=(3_000, 300))

    assert probabilities(experiment)[1] > 0.95
