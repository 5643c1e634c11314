"""OpenFeature's remote evaluation protocol: an experiment is a string flag, whose value is the arm."""

from typing import Any, Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.responses import JSONResponse

from armwise.api.problems import declared, explain, parse
from armwise.api.routing import TheEngine, body_of
from armwise.engine.messages import ChooseRequest, Decision
from armwise.errors import Invalid, MalformedJson, Problem, UnknownExperiment

router = APIRouter(prefix="/ofrep/v1/evaluate/flags", tags=["OpenFeature"])

_REASONS = {"pinned": "STATIC", "degraded": "STATIC", "excluded": "DEFAULT"}
_REQUEST_FIELDS = {"targetingKey": "user_id", "previous_user_id": "previous_user_id", "arms": "arms"}


class Evaluation(BaseModel):
    """`targetingKey` is the user. `previous_user_id` and `arms` are as in /choose; the rest are features."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"context": {"targetingKey": "u1"}}]})
    context: dict[str, Any] | None = None


class Flag(BaseModel):
    key: str
    value: str
    variant: str
    reason: str
    metadata: dict[str, str | float]


class Failure(BaseModel):
    key: str | None = None
    errorCode: Literal["PARSE_ERROR", "TARGETING_KEY_MISSING", "INVALID_CONTEXT", "FLAG_NOT_FOUND"]
    errorDetails: str


class Flags(BaseModel):
    flags: list[Flag | Failure]


_ROUTE: dict[str, Any] = {
    "openapi_extra": body_of(Evaluation),
    "responses": {**declared(413), 400: {"model": Failure}, 404: {"model": Failure}},
}


@router.post("/{name}", response_model=Flag, **_ROUTE)
async def evaluate_flag(name: str, request: Request, engine: TheEngine) -> JSONResponse:
    """Make a decision. Its `decision_id` is in the metadata."""
    try:
        (reply,) = await engine.choose([_request(name, await _context(request), record=True)])
    except Problem as problem:
        reply = problem
    return _respond(_flag(name, reply))


@router.post("", response_model=Flags, **_ROUTE)
async def evaluate_flags(request: Request, engine: TheEngine) -> JSONResponse:
    """Preview every experiment that lists its arms. This is a prefetch, so it counts nobody."""
    names = [
        each.name
        for each in await engine.all_definitions()
        if each.settings.listed and not each.settings.policy.journey
    ]
    try:
        context = await _context(request)
        replies = await engine.choose([_request(name, context, record=False) for name in names])
    except Problem as problem:
        return _respond(_flag(None, problem))
    return _respond(Flags(flags=list(map(_flag, names, replies))))


async def _context(request: Request) -> dict[str, Any]:
    return parse(Evaluation, await request.body() or b"{}").context or {}


def _request(name: str, context: dict[str, Any], *, record: bool) -> ChooseRequest:
    fields = {
        field: context[key] for key, field in _REQUEST_FIELDS.items() if context.get(key) not in (None, "")
    }
    # An OpenFeature context is shared by all of a caller's flags, so what is nested in it is not an error.
    features = {
        key: value for key, value in context.items() if key not in _REQUEST_FIELDS and _is_flat(value)
    }
    try:
        return ChooseRequest(experiment=name, context=features or None, record=record, **fields)
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("experiment",):
            raise UnknownExperiment(name) from None
        raise explain(error, ChooseRequest) from None


def _is_flat(value: Any) -> bool:
    return (
        all(type(tag) in (str, int) for tag in value)
        if isinstance(value, list)
        else not isinstance(value, dict)
    )


def _flag(name: str | None, reply: Decision | Problem) -> Flag | Failure:
    if isinstance(reply, UnknownExperiment):
        return Failure(key=name, errorCode="FLAG_NOT_FOUND", errorDetails=str(reply))
    if isinstance(reply, MalformedJson):
        return Failure(key=name, errorCode="PARSE_ERROR", errorDetails=str(reply))
    if isinstance(reply, Invalid):
        missing = str(reply).startswith("user_id: a sticky")
        return Failure(
            key=name,
            errorCode="TARGETING_KEY_MISSING" if missing else "INVALID_CONTEXT",
            errorDetails=str(reply),
        )
    if isinstance(reply, Problem):
        raise reply
    return Flag(
        key=name or "",
        value=reply["arm"],
        variant=reply["arm"],
        reason=_REASONS.get(reply["mode"], "SPLIT"),
        metadata={
            "decision_id": reply["decision_id"],
            "probability": reply["probability"],
            "mode": reply["mode"],
        },
    )


def _respond(document: BaseModel) -> JSONResponse:
    status = 200
    if isinstance(document, Failure):
        status = 404 if document.errorCode == "FLAG_NOT_FOUND" else 400
    return JSONResponse(document.model_dump(exclude_none=True), status)
