"""An arm as users describe it: a bare id, or an id with a prior and features."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import to_json

from armwise_policies.fields import MAX_LIVE_ARMS, MAX_OFFERED_ARMS, Features, Id, Number, Options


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

    @cached_property
    def description(self) -> str:
        """As JSON, which `described` reads."""
        return self.model_dump_json(exclude_none=True)

    def __hash__(self) -> int:
        return hash(self.description)


def described(description: str | bytes) -> Arm:
    """A news site describes the same articles in request after request, so each is read only once."""
    return (_read_once if len(description) < 1_000 else Arm.model_validate_json)(description)


_read_once = lru_cache(maxsize=4_096)(Arm.model_validate_json)


def _as_before(given: Any, validate: ValidatorFunctionWrapHandler) -> Arm:
    return described(to_json(given)) if type(given) is dict else validate(given)


GivenArm = Annotated[Id | Annotated[Arm, WrapValidator(_as_before)], Field(union_mode="left_to_right")]
GivenArms = Annotated[list[GivenArm], Field(max_length=MAX_OFFERED_ARMS)]


def as_arm(given: str | Arm) -> Arm:
    return _bare(given) if isinstance(given, str) else given


@lru_cache(maxsize=2 * MAX_LIVE_ARMS)
def _bare(arm_id: str) -> Arm:
    return Arm(id=arm_id)


def check_arms(arms: Sequence[Arm], *, binary: bool) -> None:
    """Raise ValueError unless these arms can be offered together."""
    for arm_id, times in Counter(arm.id for arm in arms).items():
        if times > 1:
            raise ValueError(f"arms: {arm_id!r} is named {times} times; name each arm once")
    for arm in arms:
        if binary and arm.prior and not 0 <= arm.prior.mean <= 1:
            raise ValueError(f"arms: the prior mean of {arm.id!r} must be from 0 to 1 for binary rewards")
