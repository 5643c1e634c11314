"""What callers send to /choose and /reward, and what they get back."""

from typing import Annotated, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from armwise_policies.arms import GivenArms
from armwise_policies.fields import MAX_SLATE, Features, Id, Name, Number

Mode = Literal["pinned", "degraded", "sticky", "excluded", "preview", "holdout", "policy"]
Outcome = Literal["accepted", "duplicate", "ignored", "unknown", "conflict", "expired", "invalid"]

DecisionId = Annotated[str, Field(min_length=1, max_length=128)]


class ChooseRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [
                {"experiment": "headline"},
                {"experiment": "frontpage", "arms": ["a", "b"], "user_id": "u1", "context": {"hour": 21}},
            ]
        },
    )

    experiment: Name
    arms: GivenArms | None = Field(
        None, min_length=1, description="The eligible arms. Default: those listed."
    )
    user_id: Id | None = None
    previous_user_id: Id | None = Field(None, description="Carries a sticky user's arm over a login.")
    context: Features | None = Field(None, description="Features of the reader, by name.")
    count: int | None = Field(None, ge=1, le=MAX_SLATE, description="Ask for a slate of this many arms.")
    record: bool | None = Field(None, description="False asks for an answer that leaves no trace.")
    state: Id | None = Field(None, description="In a journey: where the user is.")
    after: DecisionId | None = Field(None, description="In a journey: the previous step's decision.")


class Slot(TypedDict):
    arm: str
    probability: float


class Decision(TypedDict):
    """`probability` is that with which this very decision picked this arm."""

    decision_id: str
    arm: str
    probability: float
    mode: Mode
    slate: NotRequired[list[Slot]]


class RewardRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [
                {"decision_id": "as given by /choose"},
                {"experiment": "checkout", "user_id": "u1", "value": 24.9, "reward_id": "order-17"},
            ]
        },
    )

    decision_id: DecisionId | None = None
    experiment: Name | None = Field(None, description="Sticky only: with `user_id`, in place of a decision.")
    user_id: Id | None = None
    value: Number | None = Field(None, description="Default 1. A decision with no reward counts as 0.")
    arm: Id | None = Field(None, description="Which arm of a slate earned it.")
    metric: Name | None = Field(None, description="One of the experiment's further outcomes.")
    reward_id: Id | None = Field(None, description="Numeric rewards with different ids add up.")
    final: bool | None = Field(None, description="Ends a journey.")


class Receipt(TypedDict):
    outcome: Outcome
    detail: NotRequired[str]
