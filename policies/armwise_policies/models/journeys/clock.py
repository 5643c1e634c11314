"""What a step's age does to it: its feedback comes in, and its weight fades.

Neither a missing reward nor a journey given up is ever reported, and waiting for the window would learn too
late. So a decision of age t counts as 1 − exp(−t / τ) of a visit, τ being the mean delay seen.
"""

from dataclasses import dataclass

import numpy as np

from armwise_policies.arrays import Floats
from armwise_policies.codec import stored
from armwise_policies.events import Decisions

TINY = 1e-12


@stored("journey_clock")
@dataclass
class Clock:
    now: float = 0.0
    half_life: float = np.inf

    def advance(self, now: float, half_life: float | None) -> float:
        """Returns the time that has passed."""
        elapsed, self.now = max(now - self.now, 0.0), max(now, self.now)
        self.half_life = half_life or np.inf
        return elapsed

    def age(self, time: Floats) -> Floats:
        return np.maximum(self.now - time, 0)

    def faded(self, time: Floats) -> Floats:
        return np.exp2(-self.age(time) / self.half_life)

    def weight(self, decisions: Decisions) -> Floats:
        return decisions.count * self.faded(decisions.time)

    def awaited(self, time: Floats, delay: Floats | float) -> Floats:
        """The share of feedback that is yet to come. With no delay that is none, even at age 0."""
        return np.exp(-(self.age(time) + 1e-9) / (delay + TINY))
