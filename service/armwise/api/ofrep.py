"""OpenFeature's remote evaluation protocol: an experiment is a string flag, whose value is the arm."""

from typing import Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, ValidationError
from typing_extensions import TypedDict

from armwise.api.decisions import Answer
from armwise.api.problems import explain, parse
from armwise.engine.engine import Engine
from armwise.errors import Invalid, MalformedJson, MissingUser, Problem, UnknownExperiment
from armwise.messages import ChooseRequest, Decision

ErrorCode = Literal["PARSE_ERROR", "TARGETING_KEY_MISSING", "INVALID_CONTEXT", "FLAG_NOT_FOUND"]

_REASONS = {"pinned": "STATIC", "degraded": "STATIC", "excluded": "DEFAULT"}
_REQUEST_FIELDS = {"targetingKey": "user_id", "previous_user_id": "previous_user_id", "arms": "arms"}
_NOT_A_FLAG = (Invalid, UnknownExperiment)
"""In bulk: the experiment needs `arms` or a `state` with each request, or has just been deleted."""
_ERROR_CODES: dict[type[Problem], ErrorCode] = {
    MalformedJson: "PARSE_ERROR",
    MissingUser: "TARGETING_KEY_MISSING",
    Invalid: "INVALID_CONTEXT",
    UnknownExperiment: "FLAG_NOT_FOUND",
}


class Evaluation(BaseModel):
    """`targetingKey` is the user. `previous_user_id` and `arms` are as in /choose; the rest are features."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"context": {"targetingKey": "u1"}}]})
    context: dict[str, Any] | None = None


class Flag(TypedDict):
    key: str
    value: str
    variant: str
    reason: str
    metadata: dict[str, str | float]


class Failure(TypedDict):
    key: NotRequired[str]
    errorCode: ErrorCode
    errorDetails: str


class Flags(TypedDict):
    flags: list[Flag | Failure]


async def evaluate_flag(engine: Engine, body: bytes, name: str) -> Answer:
    """Make a decision. Its `decision_id` is in the metadata."""
    try:
        (reply,) = await engine.choose([_request(name, _context(body), record=True)])
    except Problem as problem:
        reply = problem
    status = 404 if isinstance(reply, UnknownExperiment) else 400 if isinstance(reply, Problem) else 200
    return status, _flag(name, reply)


async def evaluate_flags(engine: Engine, body: bytes) -> Answer:
    """Preview every experiment that lists its arms. This is a prefetch, so it counts nobody."""
    try:  # `arms` cannot be meant for every flag.
        request = _request("any", _context(body) | {"arms": None}, record=False)
    except Problem as problem:
        return 400, _failure(problem)
    names = await engine.names()
    replies = await engine.choose([request.model_copy(update={"experiment": name}) for name in names])
    answered = zip(names, replies, strict=True)
    return 200, {"flags": [_flag(*each) for each in answered if not isinstance(each[1], _NOT_A_FLAG)]}


def _context(body: bytes) -> dict[str, Any]:
    return parse(Evaluation, body or b"{}").context or {}


def _request(name: str, context: dict[str, Any], *, record: bool) -> ChooseRequest:
    """A caller's flags all share one context, so an attribute that is no valid feature is left out."""
    fields = {field: context[key] for key, field in _REQUEST_FIELDS.items() if context.get(key, "") != ""}
    features = {key: value for key, value in context.items() if key not in _REQUEST_FIELDS}
    try:
        return ChooseRequest(experiment=name, context=features or None, record=record, **fields)
    except ValidationError as error:
        places = [each["loc"] for each in error.errors()]
        if ("experiment",) in places:
            raise UnknownExperiment(name) from None
        if unfit := {place[1] for place in places if place[0] == "context" and place[1:]} & features.keys():
            return _request(name, {key: context[key] for key in context if key not in unfit}, record=record)
        raise explain(error, ChooseRequest) from None


def _flag(name: str, reply: Decision | Problem) -> Flag | Failure:
    if isinstance(reply, Problem):
        return _failure(reply) | {"key": name}
    arm, mode = reply["arm"], reply["mode"]
    return {
        "key": name,
        "value": arm,
        "variant": arm,
        "reason": _REASONS.get(mode, "SPLIT"),
        "metadata": {"decision_id": reply["decision_id"], "probability": reply["probability"], "mode": mode},
    }


def _failure(problem: Problem) -> Failure:
    """The protocol's own form for what it has a code for. Any other problem is raised."""
    if type(problem) not in _ERROR_CODES:
        raise problem
    return {"errorCode": _ERROR_CODES[type(problem)], "errorDetails": str(problem)}
