"""A finished run as figures, and whether they pass."""

from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from armwise_lab.loadtest.books import Audit
from armwise_lab.loadtest.driver import Driver
from armwise_lab.loadtest.meter import Meter
from armwise_lab.loadtest.plan import Thresholds

PERCENTILES = {"p50": 50, "p90": 90, "p99": 99, "p99.9": 99.9, "max": 100}
_BUSY_CPU = 0.9
_NOTICEABLE_SECONDS = 0.002


class Route(BaseModel):
    requests: int
    latency_ms: dict[str, float]
    answers: dict[str, int]
    errors: dict[str, int]

    @classmethod
    def of(cls, meter: Meter) -> "Route":
        latency = {name: 1_000 * meter.latency.percentile(percent) for name, percent in PERCENTILES.items()}
        return cls(requests=meter.requests, latency_ms=latency, answers=meter.answers, errors=meter.errors)


class Regret(BaseModel):
    """Expected clicks lost by not always showing the best arm."""

    clicks: float
    even_split: float
    share: float | None


class Strain(BaseModel):
    cpu: float
    """As a share of one core."""
    limit: Literal["cpu", "timers", "connections"] | None
    """What in the driver held the figures back, if anything did."""


class Report(BaseModel):
    experiment: str
    seconds: float
    planned_rate: float | None
    throughput: float
    """Decisions a second."""
    choose: Route
    reward: Route
    error_share: float
    degraded_share: float
    regret: Regret
    driver: Strain
    books: Audit | None
    interrupted: bool
    failures: list[str] = []
    passed: bool = False


def report(driver: Driver, thresholds: Thresholds) -> Report:
    plan, chosen, rewarded = driver.plan, driver.readers.meter, driver.clicks.meter
    decisions, errors = chosen.answers.total(), chosen.errors.total() + rewarded.errors.total()
    # On a schedule the last reader comes one gap before the end, which must not flatter the rate.
    seconds = max(driver.seconds, plan.seconds if plan.rate and not driver.stopped else 0)
    made = Report(
        experiment=driver.experiment,
        seconds=seconds,
        planned_rate=plan.rate,
        throughput=decisions / seconds,
        choose=Route.of(chosen),
        reward=Route.of(rewarded),
        error_share=errors / max(1, errors + decisions + rewarded.answers.total()),
        degraded_share=chosen.answers["degraded"] / max(1, decisions),
        regret=regret(driver),
        driver=_strain(driver),
        books=driver.audit,
        interrupted=driver.stopped,
    )
    made.failures = _failures(made, thresholds) + driver.troubles
    made.passed = not made.failures and not made.interrupted
    return made


def regret(driver: Driver) -> Regret:
    rates, shown = driver.plan.click_rates, driver.readers.shown
    best = max(rates.values())
    lost = sum(count * (best - rates.get(arm, 0)) for arm, count in shown.items())
    even_split = shown.total() * fmean(best - rate for rate in rates.values())
    return Regret(clicks=lost, even_split=even_split, share=lost / even_split if even_split else None)


def _strain(driver: Driver) -> Strain:
    readers, cpu = driver.readers, driver.cpu_seconds / driver.seconds
    requests, overslept = readers.meter.requests, readers.overslept.percentile(99)
    if cpu > _BUSY_CPU:
        return Strain(cpu=cpu, limit="cpu")
    # Every connection was in use, yet replies came nearly as fast as from the idle service: it had room.
    no_queue = readers.seconds_in_flight < 2 * driver.idle_round_trip * requests
    if readers.found_no_line > requests / 2 and no_queue:
        return Strain(cpu=cpu, limit="connections")
    if overslept > max(_NOTICEABLE_SECONDS, readers.meter.latency.percentile(99) / 2):
        return Strain(cpu=cpu, limit="timers")
    return Strain(cpu=cpu, limit=None)


def _failures(made: Report, limits: Thresholds) -> list[str]:
    ceilings = (
        ("--max-errors", "The share of errors", made.error_share, limits.max_errors),
        ("--max-degraded", "The share of degraded decisions", made.degraded_share, limits.max_degraded),
        ("--max-p99", "The p99 of /choose in ms", made.choose.latency_ms["p99"], limits.max_p99),
        ("--max-regret", "The share of an even split's regret", made.regret.share or 0, limits.max_regret),
    )
    failures = [
        f"{what} is {figure:.4g}, over {option} {limit:g}."
        for option, what, figure, limit in ceilings
        if limit is not None and figure > limit
    ]
    if made.throughput < (limits.min_throughput or 0):
        failures.append(
            f"Throughput is {made.throughput:,.0f}, under --min-throughput {limits.min_throughput:.10g}."
        )
    if made.books and not made.books.balanced:
        failures.append("The service's totals differ from the driver's.")
    return failures
