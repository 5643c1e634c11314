"""The routes that stream the decision log and a sticky experiment's users."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import StreamingResponse

from armwise.api.problems import declared
from armwise.api.routing import ExperimentName, TheEngine
from armwise.engine.engine import Engine
from armwise.engine.exports.log import log_pages
from armwise.engine.exports.rows import Row
from armwise.engine.exports.users import user_pages
from armwise.store.definitions import Definition
from armwise.store.shelf import Shelf

router = APIRouter(prefix="/experiments/{name}", tags=["exports"])


class Stretch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cursor: str | None = Field(None, max_length=200, description="Resume after the row that had this cursor.")
    limit: int | None = Field(None, ge=1, description="Stop after this many rows.")


class LogStretch(Stretch):
    settled: bool = Field(False, description="Stop at the first decision whose window is open.")


class JsonLines(StreamingResponse):
    media_type = "application/x-ndjson"


_STREAM: dict[str, Any] = {"response_class": JsonLines, "status_code": 200}


@router.get("/log", responses=declared(404, 410), **_STREAM)
async def export_log(
    name: ExperimentName, engine: TheEngine, query: Annotated[LogStretch, Query()]
) -> JsonLines:
    """The decisions that are kept, oldest first, with a line for each slot."""
    pages = log_pages(*await _source(engine, name), query.cursor, settled_only=query.settled)
    return await _stream(pages, query.limit)


@router.get("/users", responses=declared(404, 409), **_STREAM)
async def export_users(
    name: ExperimentName, engine: TheEngine, query: Annotated[Stretch, Query()]
) -> JsonLines:
    """A line for each user that a sticky experiment has counted."""
    return await _stream(user_pages(*await _source(engine, name), query.cursor), query.limit)


async def _source(engine: Engine, name: str) -> tuple[Shelf, Definition]:
    return Shelf(engine.worker.link, name), await engine.definitions.require(name)


async def _stream(pages: AsyncIterator[list[Row]], limit: int | None) -> JsonLines:
    first = await anext(pages, None)  # Before the status goes out, so that a bad cursor gets its error.

    async def lines() -> AsyncIterator[bytes]:
        rows, left = first, limit
        while rows is not None:
            rows = rows[:left]
            yield b"".join(
                [orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z) for row in rows]
            )
            if left is not None and (left := left - len(rows)) == 0:
                return
            rows = await anext(pages, None)

    return JsonLines(lines())
