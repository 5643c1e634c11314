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


def sample_of(*by_arm: Floats) -> list[Floats]:
    """Enough of the arms to learn their population from."""
    return [values[:: max(len(values) // _MOST_SAMPLED, 1)] for values in by_arm]


class Population(NamedTuple):
    mean: float
    deviation: float

    @classmethod
    def learn(cls, values: Floats, precisions: Floats, guess: "Population", doubt: float) -> "Population":
        """From one noisy value an arm. `doubt` is the standard deviation of the guess at the mean.

        Given a deviation τ, each value is normal about the mean with the variance τ² + 1/precision. `fits` is
        the log posterior of each τ with the mean integrated out, and the result averages over them.
        """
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
_FARTHEST, _MOST_STEPS = 25, 15


def population_of_log_odds(decisions: Floats, rewards: Floats) -> Population:
    typical = (rewards.sum() + 0.5) / (decisions.sum() + 1)
    guess = Population(-2.0, _RATE_SPREAD / max(1 - typical, _RATE_SPREAD / _WIDEST_GUESS))
    weight = 1 / (typical * (1 - typical) * guess.deviation**2 + 1e-12)
    point = _start(decisions, rewards, typical, weight)
    population = Population.learn(*_linearised(decisions, rewards, point), guess, doubt=3)
    for _ in range(_MOST_STEPS):
        before = population._replace(mean=min(max(population.mean, -_FARTHEST), _FARTHEST))
        point = log_odds(before, decisions, rewards, steps=1).mean
        population = Population.learn(*_linearised(decisions, rewards, point), guess, doubt=3)
        if abs(population.mean - before.mean) < 1:
            return population
    return before


def log_odds(
    population: Population,
    decisions: Floats,
    rewards: Floats,
    deviation: Floats | None = None,
    steps: int = 2,
) -> Normal:
    """Laplace's approximation: at least so many steps of Newton's method, and more while they are long."""
    typical = special.expit(population.mean)
    weight = 1 / (typical * (1 - typical) * (population.deviation if deviation is None else deviation) ** 2)
    point = _start(decisions, rewards, typical, weight)
    for step in range(1, _MOST_STEPS + 1):
        posterior = population.posterior(*_linearised(decisions, rewards, point), deviation)
        move = posterior.mean - point
        if step >= steps and np.abs(move).max(initial=0) < 1:
            return posterior
        point = point + move.clip(-2, 2)
    return Normal(point, posterior.deviation)


def _start(decisions: Floats, rewards: Floats, typical: float, weight: Floats | float) -> Floats:
    """The log odds under a Beta prior of this mean and weight."""
    missed = np.maximum(decisions - rewards, 0)
    return np.log((rewards + weight * typical) / (missed + weight * (1 - typical)))


def _linearised(decisions: Floats, rewards: Floats, point: Floats) -> tuple[Floats, Floats]:
    """The value and precision of the normal likelihood that matches the binomial one near these log odds."""
    rates = special.expit(point)
    precisions = decisions * rates * special.expit(-point) + 1e-100
    return point + (rewards - decisions * rates) / precisions, precisions
