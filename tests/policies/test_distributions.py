import numpy as np
import pytest
from scipy import integrate, stats

from armwise_policies.distributions import Beta, Normal, UpperHalf


def integrated(arms):
    """∫ Πⱼ Fⱼ(Qᵢ(u)) du over the other arms j, which is ∫ fᵢ Πⱼ Fⱼ."""
    levels = np.linspace(0, 1, 20_001)
    return [
        integrate.trapezoid(np.prod([other.cdf(at) for other in arms if other is not arm], axis=0), levels)
        for arm in arms
        for at in [arm.ppf(levels)]
    ]


@pytest.mark.parametrize(
    ("alpha", "beta"),
    [
        ([1, 4], [2, 1]),
        ([0.5, 0.5, 3], [0.5, 40, 40]),
        ([11, 14, 9, 30], [990, 1000, 700, 2500]),
        ([1, 500_000], [1, 500_000]),
        ([950, 9000, 1], [50, 490, 3]),
        ([101, 3, 1], [1e6, 2e4, 1e3]),
    ],
)
def test_the_chance_that_a_beta_is_highest_matches_integration(alpha, beta):
    expected = integrated([stats.beta(a, b) for a, b in zip(alpha, beta, strict=True)])
    assert Beta(np.array(alpha, float), np.array(beta, float)).probability_best() == pytest.approx(
        expected, abs=0.002
    )


@pytest.mark.parametrize(("ours", "scipys"), [(Normal, stats.norm), (UpperHalf, stats.halfnorm)])
@pytest.mark.parametrize("seed", range(6))
def test_arms_of_very_different_certainty_match_integration(ours, scipys, seed):
    rng = np.random.default_rng(seed)
    deviation = 10 ** rng.uniform(-3, 0, 6)
    middle = -deviation * rng.uniform(0, 2, 6)
    expected = integrated([scipys(*each) for each in zip(middle, deviation, strict=True)])
    assert ours(middle, deviation).probability_best() == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize("arms", [1, 2, 7, 1000])
def test_equal_arms_get_equal_shares(arms):
    assert Beta(np.ones(arms), np.ones(arms)).probability_best() == pytest.approx(np.full(arms, 1 / arms))


def test_among_many_arms_the_shares_match_the_wins_of_draws():
    rng = np.random.default_rng(0)
    rewards = rng.binomial(200, rng.lognormal(-3, 0.5, 300))
    posterior = Beta(1.0 + rewards, 201.0 - rewards)
    wins = np.bincount(posterior.draws(10_000, rng).argmax(axis=0), minlength=300) / 10_000
    assert posterior.probability_best() == pytest.approx(wins, abs=0.015)


@pytest.mark.parametrize("level", [0.025, 0.975])
@pytest.mark.parametrize("most", [1, 100, 1e7])
def test_the_quantiles_of_thousands_of_arms_match_scipy(level, most):
    alpha, beta = most ** np.random.default_rng(0).random((2, 3000)) * [[0.5], [20]]
    error = Beta(alpha, beta).quantile(level) - stats.beta.ppf(level, alpha, beta)
    assert np.abs(error / stats.beta.std(alpha, beta)).max() < 1e-3
