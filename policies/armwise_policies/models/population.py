"""What arms teach about each other: a normal prior, learned from all of them (empirical Bayes)."""

from typing import NamedTuple

import numpy as np
from scipy import special

from armwise_policies.arrays import Floats
from armwise_policies.distributions import Normal

_LOG_MULTIPLES = np.linspace(-1.0, 2.75, 16)
"""The deviations that are weighed up, as multiples of the expected one."""
_LOG_CHANCES = -2.5 * np.log1p(_LOG_MULTIPLES**2)
"""Their prior: Student's t with 4 degrees of freedom and a scale of ½."""
_MOST_SAMPLED = 1000


def sample_of(columns: Floats) -> Floats:
    """Enough of the arms, which are the columns, to learn their population from."""
    return columns[:, :: max(columns.shape[1] // _MOST_SAMPLED, 1)]


class Population(NamedTuple):
    mean: float
    deviation: float

    @classmethod
    def learn(cls, values: Floats, precisions: Floats, guess: "Population", doubt: float) -> "Population":
        """From one noisy value an arm. `doubt` is the standard deviation of the guess at the mean."""
        variances = (guess.deviation * np.exp(_LOG_MULTIPLES[:, None])) ** 2
        kept = 1 / (1 + variances * precisions)
        weights, gaps = precisions * kept, values - guess.mean
        total, pull = weights.sum(axis=1) + 1 / doubt**2, weights @ gaps
        fits = (
            _LOG_CHANCES
            + (np.log(kept).sum(axis=1) - np.log(total) - weights @ gaps**2 + pull**2 / total) / 2
        )
        chances = np.exp(fits - fits.max())
        chances /= chances.sum()
        return cls(guess.mean + chances @ (pull / total), guess.deviation * np.exp(chances @ _LOG_MULTIPLES))

    def posterior(self, values: Floats, precisions: Floats, deviation: Floats | None = None) -> Normal:
        total = precisions + 1 / (self.deviation if deviation is None else deviation) ** 2
        return Normal(self.mean + precisions * (values - self.mean) / total, total**-0.5)


_RATE_SPREAD, _WIDEST_GUESS = 0.5, 1.4
"""Before any data: arms' rates differ by about a half. In log odds that is more, the higher they are."""


def population_of_log_odds(decisions: Floats, rewards: Floats) -> Population:
    typical = (rewards.sum() + 0.5) / (decisions.sum() + 1)
    guess = Population(-2.0, _RATE_SPREAD / max(1 - typical, _RATE_SPREAD / _WIDEST_GUESS))
    weight = 1 / (typical * (1 - typical) * guess.deviation**2 + 1e-12)
    rates = (rewards + weight * typical) / (decisions + weight)
    population = Population.learn(*_linearised(decisions, rewards, rates), guess, doubt=3)
    rates = special.expit(log_odds(population, decisions, rewards, steps=1).mean)
    return Population.learn(*_linearised(decisions, rewards, rates), guess, doubt=3)


def log_odds(
    population: Population,
    decisions: Floats,
    rewards: Floats,
    deviation: Floats | None = None,
    steps: int = 2,
) -> Normal:
    """Laplace's approximation: Newton's method, starting from the Beta prior that is most like this one."""
    typical = special.expit(population.mean)
    weight = 1 / (typical * (1 - typical) * (population.deviation if deviation is None else deviation) ** 2)
    rates = (rewards + weight * typical) / (decisions + weight)
    for _ in range(steps - 1):
        rates = special.expit(population.posterior(*_linearised(decisions, rewards, rates), deviation).mean)
    return population.posterior(*_linearised(decisions, rewards, rates), deviation)


def _linearised(decisions: Floats, rewards: Floats, rates: Floats) -> tuple[Floats, Floats]:
    """The value and precision of the normal likelihood that matches the binomial one near these rates."""
    rates = np.minimum(rates + 1e-15, 1 - 1e-12)
    precisions = decisions * rates * (1 - rates) + 1e-100
    return special.logit(rates) + (rewards - decisions * rates) / precisions, precisions
