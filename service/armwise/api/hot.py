"""The routes in a page's critical path, which `front.py` answers without FastAPI."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple

from pydantic import BaseModel

from armwise.api import decisions, ofrep
from armwise.api.problems import declared
from armwise.messages import ChooseRequest, Decision, Receipt, RewardRequest


class HotRoute(NamedTuple):
    handler: Callable[..., Awaitable[decisions.Answer]]
    """Takes the engine, the body and any name in the path. Gives a status and a document."""
    tag: str
    body: type[BaseModel]
    reply: Any
    errors: dict[int | str, dict[str, Any]]


_FLAGS = "/ofrep/v1/evaluate/flags"
_FLAG = _FLAGS + "/{name}"
_OFREP_ERRORS = declared(413) | {400: {"model": ofrep.Failure}, 404: {"model": ofrep.Failure}}


def _errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return declared(400, 413, *statuses)


HOT_ROUTES = {
    "/choose": HotRoute(decisions.choose, "decisions", ChooseRequest, Decision, _errors(404)),
    "/choose/batch": HotRoute(
        decisions.choose_batch, "decisions", decisions.ChooseBatch, decisions.Decisions, _errors()
    ),
    "/reward": HotRoute(decisions.reward, "decisions", RewardRequest, Receipt, _errors(404, 409, 410)),
    "/reward/batch": HotRoute(
        decisions.reward_batch, "decisions", decisions.RewardBatch, decisions.Receipts, _errors()
    ),
    _FLAG: HotRoute(ofrep.evaluate_flag, "OpenFeature", ofrep.Evaluation, ofrep.Flag, _OFREP_ERRORS),
    _FLAGS: HotRoute(ofrep.evaluate_flags, "OpenFeature", ofrep.Evaluation, ofrep.Flags, _OFREP_ERRORS),
}


def find_hot_route(path: str) -> tuple[str, Callable[..., Awaitable[decisions.Answer]]] | None:
    """The route's template and its handler."""
    if path.startswith(_FLAGS + "/"):
        return _FLAG, partial(HOT_ROUTES[_FLAG].handler, name=path[len(_FLAGS) + 1 :])
    return (path, route.handler) if (route := HOT_ROUTES.get(path)) else None
