"""Beliefs about scores, and how they combine."""

from typing import NamedTuple

from armwise_policies.arrays import Floats


class Scores(NamedTuple):
    """Normal beliefs, each array (1 + requests, arms). The first row is the average reader's."""

    mean: Floats
    variance: Floats
    covariance: Floats
    """With the first row."""

    def given(self, observed: Floats, precision: Floats) -> "Scores":
        """A Kalman update, for each arm's score with the average reader being observed so precisely."""
        mean, variance, covariance = self
        gain = covariance * precision / (1 + precision * variance[0])
        return Scores(
            mean + gain * (observed - mean[0]), variance - gain * covariance, covariance - gain * variance[0]
        )

    def mapped(self, mean: Floats, slope: Floats) -> "Scores":
        """A function of the scores with these values and slopes, by the delta method."""
        return Scores(mean, self.variance * slope**2, self.covariance * slope * slope[0])

    def times(self, other: "Scores") -> "Scores":
        """The product with independent scores."""
        mine, theirs = self.mapped(self.mean * other.mean, other.mean), other.mapped(self.mean, self.mean)
        return Scores(mine.mean, mine.variance + theirs.variance, mine.covariance + theirs.covariance)
