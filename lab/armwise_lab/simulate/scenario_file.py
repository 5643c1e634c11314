"""Reads a user's scenario from a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from armwise_lab.errors import LabError, explain
from armwise_lab.simulate.bandit import DEFAULT, TEXTBOOK, BanditCase
from armwise_lab.simulate.case import Body, Case, Request, policy
from armwise_lab.simulate.world import World


class _File(World):
    runs: int = Field(20, ge=1, le=10**6)
    policies: list[dict[str, Any]] = Field([])
    """A policy's options, with a `name` for the table, and `half_life_seconds`, `cap` and `priors`."""


def read_scenario(path: Path, request: Request) -> list[Case]:
    try:
        return [_case(path, request)]
    except ValidationError as error:
        raise LabError(f"{path}: {explain(error)}") from None
    except UnicodeDecodeError:
        raise LabError(f"{path}: TOML is UTF-8 text, and this is not; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, LabError) as error:
        raise LabError(f"{path}: {error}") from None


def _case(path: Path, request: Request) -> Case:
    file = _File.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    world = {name: getattr(file, name) for name in World.model_fields}
    if file.arms.csv:
        world["arms"] = file.arms.model_copy(update={"csv": str(path.parent / file.arms.csv)})
    policies: dict[str, Body] = {}
    case = BanditCase.of(world, request, name=path.stem, runs=file.runs, policies=policies)
    for number, given in enumerate(file.policies, start=1):
        options = dict(given)
        name = str(options.pop("name", options.get("kind", "thompson")))
        try:
            if name in policies:
                raise LabError(f"name: {name!r} is taken; give each policy its own name")
            policies[name] = _body(options, file)
            case.settings(policies[name])
        except LabError as error:
            raise LabError(f"policy {number}: {error}") from None
    if not policies:
        textbook = {"textbook": TEXTBOOK} if file.reward.kind == "binary" else {}
        policies.update({"even split": policy("fixed"), **textbook, "thompson": DEFAULT})
    return case


def _body(options: dict[str, Any], world: World) -> Body:
    priors = options.pop("priors", {})
    names = world.arms.ids
    if not isinstance(priors, dict) or not priors.keys() <= set(names):
        raise LabError(f"priors: give a table whose keys are among the listed arms: {', '.join(names)}")
    return {
        "half_life_seconds": options.pop("half_life_seconds", None),
        "reward": {"cap": options.pop("cap", None)},
        "arms": [{"id": name, "prior": priors.get(name)} for name in names] if priors else [],
        "policy": options,
    }
