"""Puts the service together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from armwise import __version__
from armwise.api import dashboard, experiments, exports, monitoring, openapi
from armwise.api.front import Front
from armwise.api.problems import handle_errors
from armwise.engine.engine import Engine
from armwise.engine.worker import Worker


def create_app(worker: Worker) -> Front:
    engine = Engine(worker)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with engine.running():
            yield

    app = FastAPIOffline(  # The docs' page is given the admin key, so it loads nothing from another site.
        title="armwise",
        version=__version__,
        description="Ask /choose what to show, and tell /reward what happened.",
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/files",
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.engine = engine
    app.openapi = partial(openapi.document, app)  # type: ignore[method-assign]
    handle_errors(app)
    openapi.declare_hot_routes(app)
    for module in (experiments, exports, monitoring, dashboard):
        app.include_router(module.router)
    return Front(engine, app)
