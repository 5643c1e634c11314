"""The OpenAPI document, with the routes and bodies that FastAPI does not see for itself."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from armwise.api.access import level_needed
from armwise.api.experiments import ExperimentSettings, Pin
from armwise.api.hot import HOT_ROUTES
from armwise.api.problems import ProblemDocument
from armwise.api.routing import body_of

_BODIES: tuple[Any, ...] = (
    ExperimentSettings,
    Pin,
    ProblemDocument,
    *(route.body for route in HOT_ROUTES.values()),
)


def declare_hot_routes(app: FastAPI) -> None:
    """`front.py` answers them first. Here they get their documentation, and a 405 for other methods."""
    for path, route in HOT_ROUTES.items():
        app.post(
            path,
            name=route.handler.__name__,
            description=route.handler.__doc__,
            tags=[route.tag],
            response_model=route.reply,
            responses=route.errors,
            openapi_extra=body_of(route.body),
        )(_with_name if "{name}" in path else lambda: None)


def _with_name(name: str) -> None:
    pass


def document(app: FastAPI) -> dict[str, Any]:
    if app.openapi_schema is None:
        schema = get_openapi(
            title=app.title, version=app.version, description=app.description, routes=app.routes
        )
        _, bodies = models_json_schema(
            [(model, "validation") for model in _BODIES], ref_template="#/components/schemas/{model}"
        )
        schema["components"]["schemas"] |= bodies["$defs"]
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in schema["paths"].items():
            for operation in operations.values() if level_needed(path) else ():
                operation["security"] = [{"key": []}, {}]
        app.openapi_schema = schema
    return app.openapi_schema
