"""What the FastAPI routes share: the engine, the experiment's name, and bodies that OpenAPI knows of."""

from typing import Annotated, Any

from fastapi import Depends, Path, Request
from pydantic import BaseModel

from armwise.engine.engine import Engine
from armwise_policies.fields import NAME_PATTERN


async def _engine(request: Request) -> Engine:
    return request.app.state.engine


TheEngine = Annotated[Engine, Depends(_engine)]
ExperimentName = Annotated[str, Path(pattern=NAME_PATTERN, examples=["headline"])]


def body_of(model: type[BaseModel]) -> dict[str, Any]:
    """Declares a body that the route parses itself, as FastAPI would insist on a content type."""
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
