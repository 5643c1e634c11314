"""Turns what the user named on the command line into the cases to play."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from armwise_lab.errors import LabError, explain
from armwise_lab.simulate.case import Body, Case, Request, policy
from armwise_lab.simulate.scenario_file import read_scenario
from armwise_lab.simulate.scenarios import built_in
from armwise_policies.policies import POLICIES
from armwise_policies.settings import Settings


def catalogue() -> str:
    lines = [f"  {name:20} {(each.__doc__ or '').splitlines()[0]}" for name, each in built_in().items()]
    return "\n".join(["Give the path of a TOML file, or one of:", *lines])


def choose_cases(
    scenario: str,
    request: Request,
    names: Sequence[str] = (),
    policies: Sequence[str] = (),
    runs: int | None = None,
) -> list[Case]:
    cases = _all_cases(scenario, request)
    known = [case.name for case in cases]
    for name in names:
        if name not in known:
            raise LabError(f"--case: {scenario} has no case {name!r}; it has {', '.join(known)}")
    return [
        replace(
            case,
            runs=runs or case.runs,
            policies={text: case.policies.get(text) or _body(text, case) for text in policies}
            or case.policies,
        )
        for case in cases
        if not names or case.name in names
    ]


def _all_cases(scenario: str, request: Request) -> Sequence[Case]:
    if make := built_in().get(scenario):
        return make(request)
    if scenario.lower().endswith(".csv"):
        raise LabError(f"A CSV file holds data for a scenario: try `simulate headlines --data {scenario}`")
    if Path(scenario).is_file():
        return read_scenario(Path(scenario), request)
    raise LabError(f"There is no scenario or file {scenario!r}. {catalogue()}")


def _body(text: str, case: Case) -> Body:
    if text in POLICIES:
        return policy(text)
    try:
        body = {"policy": json.loads(text)}
        Settings.model_validate(body)
    except ValidationError as error:
        raise LabError(f"--policy: {explain(error)}") from None
    except ValueError:
        choices = ", ".join(dict.fromkeys([*case.policies, *POLICIES]))
        raise LabError(f"--policy: {text!r} is neither JSON nor one of {choices}") from None
    return body
