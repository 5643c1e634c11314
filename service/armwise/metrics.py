"""What a worker counts, for Prometheus. No label here takes a value that a caller chose."""

from collections import defaultdict
from collections.abc import Sequence
from typing import get_args

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Histogram

from armwise.messages import Mode, Outcome
from armwise_policies.arrays import Floats

MODES, OUTCOMES = get_args(Mode), get_args(Outcome)
STORE_ERRORS = (
    "unreachable",
    "timeout",
    "full",
    "read_only",
    "refused",
    "unreplicated",
    "moving",
    "rewound",
    "emptied",
)

_LATENCIES = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 5)
_DELAYS = (0.1, 1, 10, 60, 300, 1_800, 3_600, 6 * 3_600, 86_400, 7 * 86_400)


class BulkHistogram(Histogram):
    """Observes a whole array for about the cost of a few single values."""

    def observe_all(self, values: Sequence[float] | Floats) -> None:
        counts = np.bincount(np.searchsorted(self._upper_bounds, values))
        for bucket, count in zip(self._buckets, counts.tolist(), strict=False):
            bucket.inc(count)
        self._sum.inc(float(np.sum(values)))


class Metrics:
    """Requests note their figures in plain containers, and `flush` hands them over in bulk."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.latencies: defaultdict[tuple[str, int], list[float]] = defaultdict(list)
        """By route and status."""
        self.modes = dict.fromkeys(MODES, 0)
        self.outcomes = dict.fromkeys(OUTCOMES, 0)
        self._requests = self._counter("requests", "HTTP requests.", "route", "status")
        self._decisions = self._counter("decisions", "Arms chosen, by how.", "mode")
        self._rewards = self._counter("rewards", "Rewards received, by outcome.", "outcome")
        self.store_errors = self._counter("store_errors", "Failures of the store, by kind.", "kind")
        self.fold_errors = self._counter("fold_errors", "Folds that raised an error.")
        self._latency = self._histogram("request_duration", "Time to answer.", _LATENCIES, "route")
        self.reward_delay = self._histogram("reward_delay", "Time from a decision to its reward.", _DELAYS)
        for kind in STORE_ERRORS:
            self.store_errors.labels(kind)
        for counter, values in ((self._decisions, MODES), (self._rewards, OUTCOMES)):
            for value in values:
                counter.labels(value)

    def flush(self) -> None:
        while self.latencies:
            (route, status), seconds = self.latencies.popitem()
            self._requests.labels(route, status).inc(len(seconds))
            self._latency.labels(route).observe_all(seconds)
        for counter, counts in ((self._decisions, self.modes), (self._rewards, self.outcomes)):
            for label, count in counts.items():
                if count:
                    counter.labels(label).inc(count)
                    counts[label] = 0

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"armwise_{name}", meaning, labels, registry=self.registry)

    def _histogram(self, name: str, meaning: str, buckets: Sequence[float], *labels: str) -> BulkHistogram:
        return BulkHistogram(
            f"armwise_{name}_seconds", meaning, labels, buckets=buckets, registry=self.registry
        )
