"""Errors as RFC 9457 problem documents that name the field and the fix."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from decimal import Decimal
from difflib import get_close_matches
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from armwise.errors import Invalid, MalformedJson, MethodNotAllowed, NotFound, Problem
from armwise_policies.fields import MAX_MAGNITUDE
from armwise_policies.policies import POLICIES

MEDIA_TYPE = "application/problem+json"
UNFORESEEN = Problem("the service's log has the cause")
_ERRORS_SHOWN = 3

Body = TypeVar("Body", bound=BaseModel)


class ProblemDocument(BaseModel):
    type: str
    title: str
    status: int
    code: str
    detail: str


def parse(model: type[Body], body: bytes) -> Body:
    """The body as JSON, whatever its content type says."""
    try:
        return model.__pydantic_validator__.validate_json(body.removeprefix(BOM_UTF8))
    except ValidationError as error:
        raise explain(error, model) from None


def explain(error: ValidationError, model: type[BaseModel]) -> Problem:
    errors = error.errors(include_url=False, include_context=False)
    if errors[0]["type"] == "json_invalid":
        empty = not errors[0]["input"]
        return MalformedJson(f"body: {'it is empty; send a JSON object' if empty else errors[0]['msg']}")
    return Invalid(_describe(errors, list(model.model_fields)))


def declared(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The errors of a route, for OpenAPI."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDocument"}}}
    return {status: {"content": content} for status in sorted({401, 403, 422, 503, *statuses})}


def respond(problem: Problem) -> Response:
    return JSONResponse(problem.document(), problem.status, problem.headers, MEDIA_TYPE)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(Problem)
    async def own(request: Request, problem: Problem) -> Response:
        return respond(problem)

    @app.exception_handler(RequestValidationError)
    async def parameters(request: Request, error: RequestValidationError) -> Response:
        return respond(Invalid(_describe([each | {"loc": each["loc"][1:]} for each in error.errors()], [])))

    @app.exception_handler(HTTPException)
    async def routing(request: Request, error: HTTPException) -> Response:
        kind = MethodNotAllowed if error.status_code == MethodNotAllowed.status else NotFound
        response = respond(kind(f"there is no {request.method} {request.url.path}; /docs lists the routes"))
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    async def unforeseen(request: Request, error: Exception) -> Response:
        return respond(UNFORESEEN)


def _describe(errors: Sequence[ErrorDetails], fields: Sequence[str]) -> str:
    """A value that may take several forms fails once for each. Only the closest form is told."""
    by_field: dict[str, list[ErrorDetails]] = {}
    for error in errors[:100]:
        by_field.setdefault(_field(error), []).append(error)
    told = []
    for field, failures in by_field.items():
        if any(other.startswith((f"{field}.", f"{field}[")) for other in by_field):
            continue
        closest = [each for each in failures if not each["type"].endswith("_type")] or failures
        message = _message(closest, fields)
        told.append(f"{field}: {message}" if field else message)
    return "; ".join(told[:_ERRORS_SHOWN])


def _message(failures: Sequence[ErrorDetails], fields: Sequence[str]) -> str:
    first = failures[0]
    if first["type"] == "extra_forbidden":
        near = get_close_matches(str(first["loc"][-1])[:64], fields, 1) if len(first["loc"]) == 1 else []
        return "there is no such field" + (f"; did you mean {near[0]!r}?" if near else "")
    if first["type"] == "string_pattern_mismatch":
        return "use 1 to 64 letters, digits, dots, underscores or hyphens"
    if not first["loc"] and first["type"].endswith("_type"):
        return "body: send a JSON object"
    forms = dict.fromkeys(each["msg"].removeprefix("Input should be ") for each in failures)
    if len(forms) > 1 and first["type"].endswith("_type"):
        return "it should be " + ", or ".join(forms)
    return (
        first["msg"]
        .removeprefix("Value error, ")
        .replace("Input should", "it should")
        .replace(" after validation", "")
        .replace(_LIMIT, repr(MAX_MAGNITUDE))
    )


def _field(error: ErrorDetails) -> str:
    """The path to the value, without the names that pydantic gives to the forms that it tried."""
    path = ""
    for part in error["loc"]:
        if isinstance(part, int):
            path += f"[{part}]"
        elif path == "policy" and part in POLICIES:
            continue
        elif part not in _FORMS and not part.startswith(("constrained-", "function-", "list[")):
            path += f".{part[:64]}" if path else part[:64]
    return path


_FORMS = {"Arm", "bool", "str", "int", "float", "[key]"}
_LIMIT = f"{Decimal(repr(MAX_MAGNITUDE)):f}"
