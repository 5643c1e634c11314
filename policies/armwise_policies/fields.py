"""The forms and limits of what users send, shared by settings and requests."""

from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictStr,
    model_validator,
)

MAX_OFFERED_ARMS = 1_000
MAX_LIVE_ARMS = 10_000
MAX_COMPARED_ARMS = 50
MAX_SLATE = 50
MAX_FEATURES = 1_000
MAX_STATES = 1_000
MAX_ID_LENGTH = 512
MAX_MAGNITUDE = 1e50
"""Rewards and features are refused beyond this, so that sums of their fourth powers stay finite."""

NAME_PATTERN = r"^[A-Za-z0-9._-]{1,64}$"

Name = Annotated[str, Field(pattern=NAME_PATTERN, coerce_numbers_to_str=True)]
Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH, coerce_numbers_to_str=True)]
Number = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]

_Category = Annotated[StrictStr, Field(max_length=MAX_ID_LENGTH)]
_Whole = Annotated[int, Field(strict=True, ge=-(2**63), lt=2**63)]
_Amount = Annotated[Number, Field(strict=True)]


def _no_amounts(tags: Any) -> Any:
    if isinstance(tags, list) and float in map(type, tags):
        raise ValueError("a list holds tags; send each amount as a feature of its own")
    return tags


_Tags = Annotated[list[Id], Field(max_length=MAX_FEATURES), BeforeValidator(_no_amounts)]
Feature = Annotated[
    _Category | StrictBool | _Whole | _Amount | _Tags | None, Field(union_mode="left_to_right")
]


def _few_enough(features: dict[str, Feature]) -> dict[str, Feature]:
    tags = sum([len(value) - 1 for value in features.values() if type(value) is list])
    if len(features) + tags > MAX_FEATURES:
        raise ValueError(f"send at most {MAX_FEATURES} features, each tag counting as one")
    return features


Features = Annotated[dict[Id, Feature], Field(max_length=MAX_FEATURES), AfterValidator(_few_enough)]
"""Strings and booleans are categories, numbers are amounts, lists are tags, and null is missing."""


class Options(BaseModel):
    """A block of settings. A misspelt field is an error, and null asks for the default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _null_is_default(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {
            key: value for key, value in given.items() if value is not None or key not in cls.model_fields
        }
