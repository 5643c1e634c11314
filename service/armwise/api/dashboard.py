"""The dashboard's files, and the timeline that it draws."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.responses import RedirectResponse
from starlette.staticfiles import StaticFiles

from armwise.api.problems import declared
from armwise.api.routing import ExperimentName, TheEngine
from armwise_policies.analysis.history import History, history
from armwise_policies.analysis.timeline import Timeline

router = APIRouter()

_FILES = StaticFiles(directory=Path(__file__).parent.parent / "dashboard")
_HEADERS = {
    # Arm ids are users' text. Trusted types make the browser refuse to read any text as markup.
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",  # Checked by ETag, so that an upgrade never mixes old and new modules.
}


@router.get("/experiments/{name}/timeline", tags=["experiments"], responses=declared(404))
async def get_timeline(name: ExperimentName, engine: TheEngine) -> History:
    """Decisions and rewards in up to 120 buckets of time, and how late the rewards arrived."""
    return await engine.read(name, lambda experiment: history(experiment.knowledge.model(Timeline)))


@router.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
async def get_page(request: Request) -> Response:
    return await get_file("index.html", request)


@router.get("/dashboard/", include_in_schema=False)
async def go_to_page() -> Response:
    """Every address is relative, so that the dashboard also works under a proxy's prefix."""
    return RedirectResponse("../")


@router.get("/dashboard/{file:path}", include_in_schema=False)
async def get_file(file: str, request: Request) -> Response:
    response = await _FILES.get_response(file, request.scope)
    response.headers.update(_HEADERS)
    return response
