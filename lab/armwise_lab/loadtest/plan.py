"""What a load test is to do, where, and what it must show."""

from dataclasses import dataclass, field

from armwise_lab.remote import Address

DELAY_CUTOFF = 5
"""No reward is later than this many mean delays."""


@dataclass(frozen=True)
class Target:
    addresses: list[Address]
    """One load balancer, or several replicas on one store."""
    admin_key: str = field(default="", repr=False)
    api_key: str = field(default="", repr=False)

    @property
    def traffic_key(self) -> str:
        return self.api_key or self.admin_key


@dataclass(frozen=True, kw_only=True)
class Plan:
    click_rates: dict[str, float]
    """Each arm's true chance of a click."""
    seconds: float
    rate: float | None = None
    """Readers a second, or None for as many as the service takes."""
    connections: int = 64
    batch: int = 1
    delay: float = 1.0
    """The mean time from a decision to its click, which is exponential."""
    repeats: float = 0.1
    """The share of clicks that are sent twice."""
    timeout: float = 5.0
    patience: float = 30.0
    """For how long a reward, or a call that the books need, is sent again."""
    seed: int = 0

    @property
    def window(self) -> float:
        """Long enough for the last try of the latest reward."""
        return DELAY_CUTOFF * self.delay + self.patience + 2 * self.timeout + 1


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    max_errors: float
    max_degraded: float
    max_p99: float | None = None
    min_throughput: float | None = None
    max_regret: float | None = None


def spread_arms(count: int, best: float) -> dict[str, float]:
    """Click rates in even steps up to the best one."""
    return {f"arm-{number}": best * number / count for number in range(1, count + 1)}
