"""An experiment's settings apart from its policy: all that models and policies may read."""

from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from armwise_policies.arms import Arm, GivenArms, as_arm, check_arms
from armwise_policies.fields import MAX_COMPARED_ARMS, MAX_MAGNITUDE, Id, Name, Options, Share

DAY = 86_400


class Metric(Options):
    """An outcome of a decision."""

    kind: Literal["binary", "numeric"] = "binary"
    cap: float | None = Field(
        None, gt=0, le=MAX_MAGNITUDE, description="Numeric only: one decision's total counts within ±cap."
    )

    @model_validator(mode="after")
    def _cap_needs_amounts(self) -> Self:
        if self.cap is not None and self.kind == "binary":
            raise ValueError('cap applies to amounts; set kind to "numeric" or drop the cap')
        return self


class Reward(Metric):
    """The outcome that is optimised."""

    window_seconds: float | None = Field(
        None, ge=1, le=90 * DAY, description="How long rewards may take. Default one day; seven when sticky."
    )


class VerdictOptions(Options):
    alpha: float = Field(0.05, ge=1e-9, le=0.5, description="The chance of a false winner.")
    margin: float = Field(0.02, ge=0, le=10, description="Arms within this relative gap are equivalent.")


class Rules(Options):
    arms: GivenArms = Field([], description="The arms offered when a request names none.")
    reward: Reward = Reward()
    half_life_seconds: float | None = Field(None, ge=1e-3, description="Old evidence fades at this rate.")
    goal: Literal["earn", "learn"] = Field("earn", description="Most reward, or the soonest verdict.")
    sticky: bool = Field(False, description="A user keeps their first arm and counts once.")
    control: Id | None = Field(None, description="Lifts are against it. Default: the first arm at creation.")
    traffic: Share = Field(1.0, description="The share that takes part. The rest get the control.")
    holdout: Share = Field(0.0, description="The share of those taking part who always get the control.")
    metrics: dict[Name, Metric] = Field({}, max_length=20, description="Reported, but not optimised.")
    verdict: VerdictOptions = VerdictOptions()

    @cached_property
    def listed(self) -> tuple[Arm, ...]:
        return tuple(map(as_arm, self.arms))

    @cached_property
    def compared(self) -> tuple[str, ...]:
        """The ids of the arms that lifts and the verdict are about: the listed ones, if few enough."""
        return tuple(arm.id for arm in self.listed) if len(self.listed) <= MAX_COMPARED_ARMS else ()

    @cached_property
    def caps(self) -> dict[str, float]:
        """Of the outcomes that have one, by name."""
        return {name: metric.cap for name, metric in {"": self.reward, **self.metrics}.items() if metric.cap}

    @property
    def control_id(self) -> str | None:
        return self.control or (self.listed[0].id if self.listed else None)

    @property
    def binary(self) -> bool:
        return self.reward.kind == "binary"

    @property
    def window(self) -> float:
        return self.reward.window_seconds or (7 * DAY if self.sticky else DAY)

    def metric(self, name: str) -> Metric | None:
        """A further outcome by its name, or the reward itself for the empty name."""
        return self.metrics.get(name) if name else self.reward

    @model_validator(mode="after")
    def _arms_fit(self) -> Self:
        check_arms(self.listed, binary=self.binary)
        if self.control and self.listed and all(arm.id != self.control for arm in self.listed):
            raise ValueError(f"control: {self.control!r} is not among the arms; list it or name another")
        if self.control_id is None and (self.traffic < 1 or self.holdout > 0):
            raise ValueError("control: traffic and holdout need one; list arms or name a control")
        return self
