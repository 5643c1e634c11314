"""An arm as users describe it: a bare id, or an id with a prior and features."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from armwise_policies.fields import MAX_OFFERED_ARMS, Features, Id, Number, Options


class Prior(Options):
    """What is believed before any data: as if `weight` decisions had averaged `mean`."""

    mean: Number
    weight: float = Field(gt=0, le=1e12)


class Arm(BaseModel):
    """Something that can be shown. Its id alone says which arm it is."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: Id
    prior: Prior | None = None
    features: Features | None = None

    @property
    def bare(self) -> bool:
        return self.prior is None and self.features is None


GivenArm = Annotated[Id | Arm, Field(union_mode="left_to_right")]
GivenArms = Annotated[list[GivenArm], Field(max_length=MAX_OFFERED_ARMS)]


def as_arm(given: str | Arm) -> Arm:
    return Arm(id=given) if isinstance(given, str) else given


def check_arms(arms: Sequence[Arm], *, binary: bool) -> None:
    """Raise ValueError unless these arms can be offered together."""
    for arm_id, times in Counter(arm.id for arm in arms).items():
        if times > 1:
            raise ValueError(f"arms: {arm_id!r} is named {times} times; name each arm once")
    for arm in arms:
        if binary and arm.prior and not 0 <= arm.prior.mean <= 1:
            raise ValueError(f"arms: the prior mean of {arm.id!r} must be from 0 to 1 for binary rewards")
