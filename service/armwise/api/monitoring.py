"""Health checks and /metrics."""

import os
from collections.abc import Iterator

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.responses import PlainTextResponse

from armwise.api.problems import declared
from armwise.api.routing import TheEngine
from armwise.engine.outlook import Outlook, fullest
from armwise.engine.standings import Standing, standings
from armwise.errors import Unavailable

router = APIRouter(tags=["monitoring"])

MULTIPROCESS = "PROMETHEUS_MULTIPROC_DIR"
_LONGEST_LABEL = 100


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """The process lives."""
    return {"status": "ok"}


@router.get("/readyz", responses=declared())
async def readyz(engine: TheEngine) -> dict[str, str]:
    """It can answer /choose: it has reached the store once, and has its snapshots if the store goes away."""
    if engine.worker.store_identity is None:
        raise Unavailable("Redis has not been reached yet")
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse, responses=declared())
async def metrics(engine: TheEngine) -> Response:
    """In Prometheus's text format, summed over this replica's workers."""
    engine.worker.metrics.flush()
    registry = CollectorRegistry()
    if MULTIPROCESS in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(engine.worker.metrics.registry)
    registry.register(_StoreCollector(await standings(engine.desks), fullest(engine.worker, engine.desks)))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _StoreCollector(Collector):
    """Figures that come from the store, and so are the same from any worker and go with their experiment."""

    def __init__(self, experiments: list[Standing], memory: Outlook | None) -> None:
        self._experiments, self._memory = experiments, memory

    def collect(self) -> Iterator[Metric]:
        for kind, name, field, meaning in (
            (
                GaugeMetricFamily,
                "learner_lag_seconds",
                "lag",
                "How long the oldest event waited to be folded.",
            ),
            (GaugeMetricFamily, "pending_decisions", "pending", "Decisions whose window is open."),
            (CounterMetricFamily, "experiment_decisions", "decisions", "Decisions on record."),
            (CounterMetricFamily, "experiment_rewards", "rewards", "Rewards counted."),
        ):
            family = kind(f"armwise_{name}", meaning, labels=["experiment"])
            for each in self._experiments:
                family.add_metric([each.name], getattr(each, field))
            yield family
        for name, field, meaning in (
            ("probability_best", "probability_best", "That a leading arm is the best."),
            ("mean", "mean", "A leading arm's expected reward."),
        ):
            leaders = GaugeMetricFamily(
                f"armwise_leading_arm_{name}", meaning, labels=["experiment", "rank", "arm"]
            )
            for each in self._experiments:
                for rank, arm in enumerate(each.leaders, 1):
                    leaders.add_metric([each.name, str(rank), arm.arm[:_LONGEST_LABEL]], getattr(arm, field))
            yield leaders
        if self._memory:
            yield GaugeMetricFamily("armwise_store_used_bytes", "The store's memory.", self._memory.used)
            yield GaugeMetricFamily("armwise_store_limit_bytes", "Its limit, or 0.", self._memory.limit)
            yield GaugeMetricFamily(
                "armwise_store_projected_bytes", "What traffic × window will need.", self._memory.projected
            )
