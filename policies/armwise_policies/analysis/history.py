"""The shape in which a timeline is reported."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from armwise_policies.analysis.timeline import (
    DELAY_LIMITS,
    EARNED,
    FIRST_ARM,
    HOLDOUT,
    OTHERS,
    SHOWN,
    Timeline,
)


class Series(BaseModel):
    """A number for each bucket. A slate counts once for each of its arms."""

    decisions: list[int]
    reward_sum: list[float] = Field(description="What these decisions have earned so far.")


class ArmSeries(Series):
    arm: str
    since: datetime | None = Field(description="Its decisions before this time are among `others`.")


class Delay(BaseModel):
    up_to_seconds: float
    rewards: int = Field(description="Those that took longer than the entry before allows.")


class History(BaseModel):
    start: datetime | None = Field(description="Of the first bucket. Null until there is a decision.")
    bucket_seconds: int
    arms: list[ArmSeries] = Field(description="Twelve at most: of more, those that take the traffic.")
    others: Series
    holdout: Series
    delays: list[Delay]


def history(timeline: Timeline) -> History:
    def series(lane: int) -> dict[str, Any]:
        shown, earned = timeline.sums[[SHOWN, EARNED], lane]
        return {"decisions": shown.astype(np.int64).tolist(), "reward_sum": earned.tolist()}

    delays = zip(DELAY_LIMITS.tolist(), np.trim_zeros(timeline.delays, "b").tolist(), strict=False)
    return History(
        start=_moment(timeline.first * timeline.step) if timeline.sums.size else None,
        bucket_seconds=timeline.step,
        arms=[
            ArmSeries(arm=arm_id, since=_moment(timeline.since[lane]), **series(lane))
            for lane, arm_id in enumerate(timeline.followed, FIRST_ARM)
        ],
        others=Series(**series(OTHERS)),
        holdout=Series(**series(HOLDOUT)),
        delays=[Delay(up_to_seconds=limit, rewards=int(rewards)) for limit, rewards in delays],
    )


def _moment(seconds: float) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if np.isfinite(seconds) else None
