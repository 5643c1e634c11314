"""The routes that create, change and report on experiments."""

from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, model_validator

from armwise.api.problems import declared, parse
from armwise.api.routing import ExperimentName, TheEngine, body_of
from armwise.store.definitions import Definition
from armwise_policies.analysis.results import Results
from armwise_policies.fields import Id, Options
from armwise_policies.settings import Settings

router = APIRouter(prefix="/experiments", tags=["experiments"], responses=declared())


class Experiment(Settings):
    name: str
    revision: int
    pin: str | None = None
    created: datetime

    @classmethod
    def of(cls, definition: Definition) -> "Experiment":
        about = {"name": definition.name, "revision": definition.revision, "pin": definition.pin}
        created = datetime.fromtimestamp(definition.created, UTC)
        return cls.model_construct(**_fields(definition.settings), **about, created=created)  # type: ignore[arg-type]


class ExperimentSettings(Settings):
    """What GET adds to the settings is ignored, so its reply can be edited and sent back."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"arms": ["a", "b"]},
                {"arms": ["old", "new"], "sticky": True, "goal": "learn", "reward": {"kind": "numeric"}},
            ]
        }
    )

    @model_validator(mode="before")
    @classmethod
    def _without_read_only(cls, given: Any) -> Any:
        if isinstance(given, dict) and "revision" in given:
            return {
                key: value
                for key, value in given.items()
                if key in Settings.model_fields or key not in Experiment.model_fields
            }
        return given


class Experiments(BaseModel):
    experiments: list[Experiment]


class Revision(BaseModel):
    revision: int
    time: datetime
    settings: Settings


class Revisions(BaseModel):
    revisions: list[Revision]


class Pin(Options):
    model_config = ConfigDict(json_schema_extra={"examples": [{"arm": "a"}]})
    arm: Id


@router.get("")
async def list_experiments(engine: TheEngine) -> Experiments:
    return Experiments(experiments=list(map(Experiment.of, await engine.all_definitions())))


@router.put(
    "/{name}",
    openapi_extra=body_of(ExperimentSettings),
    responses={201: {"model": Experiment}, **declared(400, 409, 413)},
)
async def put_experiment(
    name: ExperimentName, request: Request, response: Response, engine: TheEngine
) -> Experiment:
    """Create the experiment or replace its settings. What is known stays, and so does a pin."""
    settings = Settings.model_construct(**_fields(parse(ExperimentSettings, await request.body())))
    if await engine.put(name, settings):
        response.status_code = 201
    return await get_experiment(name, engine)


@router.get("/{name}", responses=declared(404))
async def get_experiment(name: ExperimentName, engine: TheEngine) -> Experiment:
    return Experiment.of(await engine.definitions.require(name))


@router.delete("/{name}", status_code=204, responses=declared(404))
async def delete_experiment(name: ExperimentName, engine: TheEngine) -> None:
    """Remove the experiment with all its data."""
    await engine.delete(name)


@router.get("/{name}/revisions", responses=declared(404))
async def list_revisions(name: ExperimentName, engine: TheEngine) -> Revisions:
    await engine.definitions.require(name)
    return Revisions(
        revisions=[
            Revision(revision=revision, time=datetime.fromtimestamp(time, UTC), settings=settings)
            for revision, time, settings in await engine.definitions.history(name)
        ]
    )


@router.put("/{name}/pin", openapi_extra=body_of(Pin), responses=declared(400, 404, 413))
async def pin_arm(name: ExperimentName, request: Request, engine: TheEngine) -> Experiment:
    """Serve one arm to everyone, to ship a winner or to stop in a hurry."""
    await engine.pin(name, parse(Pin, await request.body()).arm)
    return await get_experiment(name, engine)


@router.delete("/{name}/pin", status_code=204, responses=declared(404))
async def remove_pin(name: ExperimentName, engine: TheEngine) -> None:
    await engine.pin(name, None)


@router.get("/{name}/results", response_model=Results, responses=declared(404))
async def get_results(name: ExperimentName, engine: TheEngine) -> Response:
    """Totals, estimates and the verdict, with everything that was acknowledged before this call."""
    return Response((await engine.results(name)).model_dump_json(), media_type="application/json")


def _fields(settings: Settings) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in Settings.model_fields}
