import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from armwise.cli.commands import plain_errors


@plain_errors()
def command(
    scenario: Annotated[
        str | None, Argument(help="A built-in scenario or a TOML file. Leave it out for the list.")
    ] = None,
    policy: Annotated[
        list[str] | None,
        Option(help="In place of the scenario's: one of its labels, a kind, or options as JSON. Repeatable."),
    ] = None,
    case: Annotated[list[str] | None, Option(help="Play only this case of the scenario. Repeatable.")] = None,
    runs: Annotated[int | None, Option(min=1, max=10**6, help="Runs of each policy.")] = None,
    decisions: Annotated[int | None, Option(min=1, help="The length of a run.")] = None,
    traffic: Annotated[float, Option(min=1e-6, max=1e6, help="Multiplies the decisions in a period.")] = 1.0,
    period_seconds: Annotated[
        float | None, Option(min=0.01, max=86_400, help="How long a period lasts.")
    ] = None,
    data: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="A CSV file of real data for the scenario.")
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    jobs: Annotated[int | None, Option(min=1, help="Processes. By default one for each core.")] = None,
    plot: Annotated[
        Path | None, Option(help="A PNG, SVG or PDF file. By default SCENARIO.png, and none with --json.")
    ] = None,
    no_plot: Annotated[bool, Option("--no-plot", help="Draw no plot.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of the tables.")] = False,
) -> None:
    """Compare policies offline, on a built-in scenario or one of your own."""
    from rich.console import Console
    from rich.progress import Progress

    from armwise_lab.simulate import choice, runner, table
    from armwise_lab.simulate.case import Request
    from armwise_lab.simulate.summary import Summary, summarise

    if scenario is None:
        typer.echo(choice.catalogue())
        return
    plot = None if no_plot else plot if plot or as_json else Path(f"{Path(scenario).stem}.png")
    if plot and (plot.suffix.lower() not in (".png", ".svg", ".pdf") or not os.access(plot.parent, os.W_OK)):
        raise typer.BadParameter(
            "name a .png, .svg or .pdf file in a folder that can be written", param_hint="--plot"
        )

    errors = Console(stderr=True)
    request = Request(data=data, decisions=decisions, traffic=traffic, period_seconds=period_seconds)
    cases = choice.choose_cases(scenario, request, case or (), policy or (), runs)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress:
        bar = progress.add_task("Simulating", total=sum(each.runs * len(each.policies) for each in cases))
        outcomes = runner.play(cases, seed, jobs or runner.cores(), lambda: progress.advance(bar))

    summary = Summary(scenario=scenario, seed=seed, cases=list(map(summarise, cases, outcomes)))
    if as_json:
        typer.echo(summary.model_dump_json(indent=2))
    else:
        Console(width=None if Console().is_terminal else 160).print(*map(table.table, summary.cases))
    if plot:
        from armwise_lab.simulate.plot import plot as draw

        draw(summary, plot)
        typer.echo(f"Plot: {plot}", err=True)
