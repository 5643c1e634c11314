"""Latencies and errors of one kind of request, in memory that does not grow with the run."""

import math
from collections import Counter
from dataclasses import dataclass, field

_STEPS = 100
"""Buckets for each factor of e, so that a percentile is too high by at most 1%."""
_SHORTEST = 1e-6


class Histogram:
    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()
        self.longest = 0.0

    def add(self, seconds: float) -> None:
        self._counts[math.ceil(_STEPS * math.log(max(seconds, _SHORTEST)))] += 1
        if seconds > self.longest:
            self.longest = seconds

    def percentile(self, percent: float) -> float:
        """By nearest rank, in seconds; 0 while empty."""
        remaining = self._counts.total() * percent / 100
        for bucket, count in sorted(self._counts.items()):
            remaining -= count
            if remaining <= 0:
                return min(math.exp(bucket / _STEPS), self.longest)
        return 0.0


@dataclass
class Meter:
    """A batch is one request with one latency, but each of its items is an answer or an error."""

    requests: int = 0
    latency: Histogram = field(default_factory=Histogram)
    answers: Counter[str] = field(default_factory=Counter)
    """By mode or outcome."""
    errors: Counter[str] = field(default_factory=Counter)
    """By cause."""

    def note(self, seconds: float) -> None:
        self.requests += 1
        self.latency.add(seconds)
