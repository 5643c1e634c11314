"""The shape of an experiment's results."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, Field

Interval = tuple[float, float]


class Bounds(BaseModel):
    """From closed windows, and valid however often it is read."""

    estimate: float
    interval: tuple[float | None, float | None] = Field(description="Null where there is no bound yet.")


class Lift(Bounds):
    """Relative to the size of the control's mean: 0.1 is 10% more. Valid however often it is read."""


class Counts(BaseModel):
    decisions: int
    rewards: int
    reward_sum: float


# These two are plain dataclasses, which are made ten times as fast as models, since there may be 10,000.
@dataclass(slots=True)
class MetricResult:
    rewards: int
    reward_sum: float
    mean: float | None = None
    interval: Annotated[
        Interval | None, Field(description="Null while `mean` is only the average so far.")
    ] = None
    lift: Lift | None = None
    difference: Bounds | None = None


@dataclass(slots=True)
class ArmResult:
    decisions: int
    rewards: int
    reward_sum: float
    arm: str
    mean: float
    interval: Interval
    probability_best: float
    settled_mean: Annotated[
        Bounds | None, Field(description="The mean over the arm's own closed windows.")
    ] = None
    lift: Lift | None = None
    difference: Annotated[Bounds | None, Field(description="The lift in the reward's own unit.")] = None
    metrics: dict[str, MetricResult] = field(default_factory=dict)


class HoldoutResult(Counts):
    """The decisions held out, and what the policy gains over them."""

    lift: Lift | None = None
    difference: Bounds | None = None
    metric_lifts: dict[str, Lift | None] = Field(default_factory=dict)


class Verdict(BaseModel):
    state: Literal["running", "winner", "equivalent"] = "running"
    winner: str | None = None
    contenders: list[str] = Field(
        default_factory=list, description="The winner, the equivalent arms, or those not yet beaten."
    )
    advice: str = Field("", description="What to do next, in plain words.")


class Notice(BaseModel):
    code: str
    detail: str


class StateResult(BaseModel):
    state: str
    decisions: int
    best_arm: str | None
    value: float = Field(description="The discounted reward expected from here on.")


class Results(Counts):
    pending: int = Field(description="Decisions whose window is open.")
    control: str | None
    arms: list[ArmResult]
    retired: Counts = Field(description="The sum of the idle arms that made room for others.")
    holdout: HoldoutResult | None = None
    states: list[StateResult] | None = None
    verdict: Verdict
    warnings: list[Notice]
