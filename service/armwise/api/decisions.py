"""/choose, /reward and their batch forms. Each takes a body, and gives a status and a document."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from typing_extensions import TypedDict

from armwise.api.problems import ProblemDocument, explain, parse
from armwise.engine.engine import Engine
from armwise.errors import Invalid, Overloaded, Problem
from armwise.messages import ChooseRequest, Decision, Receipt, RewardRequest

MAX_BATCH = 10_000

_REFUSALS = {
    "unknown": (404, "No such decision"),
    "conflict": (409, "Counted with another value"),
    "expired": (410, "The window has closed"),
    "invalid": (422, Invalid.title),
}

Item = TypeVar("Item", bound=BaseModel)
Answer = tuple[int, Any]

Items = Annotated[list[Annotated[Item | Any, Field(union_mode="left_to_right")]], Field(max_length=MAX_BATCH)]
"""An item that does not fit is let through as it is, so that it spoils no other."""


class ChooseBatch(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"requests": [{"experiment": "headline"}] * 2}]}
    )
    requests: Items[ChooseRequest]


class RewardBatch(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"rewards": [{"decision_id": "as given by /choose"}]}]},
    )
    rewards: Items[RewardRequest]


class Decisions(TypedDict):
    results: list[Decision | ProblemDocument]


class Receipts(TypedDict):
    results: list[Receipt]


async def choose(engine: Engine, body: bytes) -> Answer:
    """Choose an arm, or a slate of them. While the store is out of reach it answers as `degraded`."""
    (reply,) = await engine.choose([parse(ChooseRequest, body)])
    if isinstance(reply, Problem):
        raise reply.with_traceback(None)
    return 200, reply


async def choose_batch(engine: Engine, body: bytes) -> Answer:
    """Make many decisions. A bad item gets a problem document in its place."""
    replies = await _each(ChooseRequest, parse(ChooseBatch, body).requests, engine.choose)
    if replies and isinstance(replies[0], Overloaded) and replies.count(replies[0]) == len(replies):
        raise replies[0]
    return 200, {"results": [reply if type(reply) is dict else reply.document() for reply in replies]}


async def reward(engine: Engine, body: bytes) -> Answer:
    """Say what came of a decision. Sending it again is always safe."""
    try:
        (receipt,) = await engine.reward([parse(RewardRequest, body)])
    except Invalid as problem:
        receipt = _invalid(problem)
    outcome = receipt["outcome"]
    engine.worker.metrics.outcomes[outcome] += 1
    if outcome not in _REFUSALS:
        return 200, receipt
    status, title = _REFUSALS[outcome]
    return status, {
        "type": f"urn:armwise:problem:{outcome}",
        "title": title,
        "status": status,
        "code": outcome,
        **receipt,
    }


async def reward_batch(engine: Engine, body: bytes) -> Answer:
    """Send many rewards. Each has its own outcome; after a 503, send the whole batch again."""
    replies = await _each(RewardRequest, parse(RewardBatch, body).rewards, engine.reward)
    receipts = [reply if type(reply) is dict else _invalid(reply) for reply in replies]
    outcomes = engine.worker.metrics.outcomes
    for receipt in receipts:
        outcomes[receipt["outcome"]] += 1
    return 200, {"results": receipts}


async def _each(
    model: type[Item], items: list[Any], answer: Callable[[Sequence[Item]], Awaitable[Any]]
) -> list[Any]:
    """Answer the good items together, and put a problem in the place of each bad one."""
    good = [item for item in items if type(item) is model]
    replies = await answer(good)
    if len(good) == len(items):
        return replies
    in_order = iter(replies)
    return [next(in_order) if type(item) is model else _fault(model, item) for item in items]


def _fault(model: type[BaseModel], item: Any) -> Problem:
    try:
        model.model_validate(item)
    except ValidationError as error:
        return explain(error, model)
    return Invalid("the item is not valid")


def _invalid(problem: Problem) -> Receipt:
    return {"outcome": "invalid", "detail": str(problem)}
