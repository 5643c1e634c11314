import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from armwise.cli.commands import plain_errors

_OTHER = "Another system's log"
_Column = Annotated[str | None, Option(metavar="NAME", show_default=False, rich_help_panel=_OTHER)]


@plain_errors()
def command(
    log: Annotated[Path, Argument(exists=True, dir_okay=False, help="JSON Lines or CSV.")],
    policy: Annotated[
        list[str] | None, Option(help="uniform, a policy's kind, or a policy as JSON. May be repeated.")
    ] = None,
    arm: Annotated[list[str] | None, Option(help="Always show this arm. May be repeated.")] = None,
    half_life: Annotated[float | None, Option(help="In seconds, for the policies that learn.")] = None,
    batch: Annotated[int | None, Option(min=1, help="Rows between a policy's updates.")] = None,
    include_open: Annotated[
        bool, Option("--include-open", help="Also use decisions that may still get rewards.")
    ] = False,
    seed: Annotated[int, Option(min=0)] = 0,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    arm_column: _Column = None,
    reward_column: _Column = None,
    probability_column: _Column = None,
    time_column: _Column = None,
    slot_column: _Column = None,
    context_column: Annotated[
        list[str] | None, Option(metavar="NAME", help="A feature. May be repeated.", rich_help_panel=_OTHER)
    ] = None,
    logged_uniformly: Annotated[
        bool, Option("--logged-uniformly", help="All arms were equally likely.", rich_help_panel=_OTHER)
    ] = False,
) -> None:
    """Estimate from a decision log what other policies would have earned."""
    from rich.console import Console

    from armwise_lab.evaluate.candidates import any_uses_context
    from armwise_lab.evaluate.display import show
    from armwise_lab.evaluate.reading import USUAL_NAMES, Layout, read_log
    from armwise_lab.evaluate.report import evaluate

    given = zip(
        USUAL_NAMES, (arm_column, reward_column, probability_column, time_column, slot_column), strict=True
    )
    columns = {role: name for role, name in given if name}
    layout = Layout(
        columns,
        context_column or (),
        logged_uniformly,
        include_open,
        needs_time=bool(half_life),
        needs_context=any_uses_context(policy or ()),
    )
    rows, notes = read_log(log, layout)
    report = evaluate(rows, policy or (), arm or (), half_life=half_life, batch=batch, seed=seed)
    report.notes[:0] = notes
    if as_json:
        typer.echo(json.dumps(asdict(report), indent=2))
    else:
        show(report, Console())
