from typing import Annotated, Any

import typer
from typer import Argument, Option

from armwise.cli.commands import plain_errors

_FAILED, _INTERRUPTED = 1, 130
_DAY = 86_400


def _number(meaning: str, low: float, high: float = 10**9, panel: str | None = None) -> Any:
    return Option(help=meaning, min=low, max=high, rich_help_panel=panel, metavar="N")


def _threshold(meaning: str, high: float = 10**9) -> Any:
    return _number(meaning, 0, high, "Thresholds: exit with 1 beyond any")


@plain_errors()
def command(
    urls: Annotated[list[str], Argument(metavar="URL", help="The service, or several of its replicas.")],
    rate: Annotated[float | None, _number("Readers a second. Default: flat out.", 0.01)] = None,
    duration: Annotated[float, _number("For how many seconds readers come.", 0.1, 30 * _DAY)] = 10,
    connections: Annotated[int, _number("For /choose, and as many for /reward.", 1, 10_000)] = 64,
    batch: Annotated[int, _number("Items in a request. Over 1, the batch routes are used.", 1, 10_000)] = 1,
    arms: Annotated[int, _number("Arms in the experiment.", 1, 1_000)] = 20,
    click_rate: Annotated[float, _number("The best arm's. The others' fall in even steps.", 0, 1)] = 0.1,
    delay: Annotated[float, _number("Mean seconds from a decision to its click.", 0, _DAY)] = 1,
    repeats: Annotated[float, _number("The share of clicks that are sent twice.", 0, 1)] = 0.1,
    timeout: Annotated[float, _number("Seconds to wait for a reply.", 0.001, 3_600)] = 5,
    patience: Annotated[float, _number("Seconds for which a reward is sent again.", 1, _DAY)] = 30,
    seed: Annotated[int, Option(help="For who clicks, and when.")] = 0,
    max_errors: Annotated[float, _threshold("As a share of all that was sent.", 1)] = 0.001,
    max_degraded: Annotated[float, _threshold("As a share of decisions.", 1)] = 0.001,
    max_p99: Annotated[float | None, _threshold("Of /choose, in milliseconds.")] = None,
    min_throughput: Annotated[float | None, _threshold("In decisions a second.")] = None,
    max_regret: Annotated[float | None, _threshold("As a share of an even split's.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Load a deployment with simulated readers, and check its books.

    It uses an experiment of its own, and removes it. Keys come from ARMWISE_ADMIN_KEY and ARMWISE_API_KEY.
    """
    import uvloop
    from rich.console import Console

    from armwise_lab.loadtest.display import display
    from armwise_lab.loadtest.plan import Plan, Target, Thresholds, spread_arms
    from armwise_lab.loadtest.report import report
    from armwise_lab.loadtest.session import run_watched
    from armwise_lab.remote import ADMIN_KEY, API_KEY, Address, key_from

    plan = Plan(
        click_rates=spread_arms(arms, click_rate),
        seconds=duration,
        rate=rate,
        connections=connections,
        batch=batch,
        delay=delay,
        repeats=repeats,
        timeout=timeout,
        patience=patience,
        seed=seed,
    )
    thresholds = Thresholds(
        max_errors=max_errors,
        max_degraded=max_degraded,
        max_p99=max_p99,
        min_throughput=min_throughput,
        max_regret=max_regret,
    )
    target = Target(list(map(Address.parse, urls)), key_from(ADMIN_KEY), key_from(API_KEY))
    driver = uvloop.run(run_watched(target, plan, Console(stderr=True, highlight=False)))
    if not driver.seconds:
        typer.echo("\n".join(["Interrupted before the load began.", *driver.troubles]), err=True)
        raise typer.Exit(_INTERRUPTED)
    made = report(driver, thresholds)
    if as_json:
        typer.echo(made.model_dump_json(indent=2))
    else:
        Console(width=None if Console().is_terminal else 120).print(display(made))
    raise typer.Exit(_INTERRUPTED if made.interrupted else _FAILED if made.failures else 0)
