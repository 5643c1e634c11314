"""A run at a terminal: live progress, and signals that end it tidily."""

import asyncio
import gc
import signal
from time import perf_counter

from rich.console import Console

from armwise_lab.errors import LabError
from armwise_lab.loadtest.driver import Driver
from armwise_lab.loadtest.plan import Plan, Target

_SECONDS_BETWEEN_LINES = 1


async def run_watched(target: Target, plan: Plan, console: Console) -> Driver:
    """Raises `LabError` if there is nothing to report."""
    driver = Driver(target, plan)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # As under nohup.
            asyncio.get_running_loop().add_signal_handler(number, driver.stop)
    gc.freeze()  # A collection that walked every imported module would be charged to the service.
    progress = asyncio.create_task(_show_progress(driver, console))
    try:
        await driver.run()
    except LabError as error:
        raise LabError("\n".join([str(error), *driver.troubles])) from None
    finally:
        progress.cancel()
    return driver


async def _show_progress(driver: Driver, console: Console) -> None:
    """Plain lines, which read as well in a CI log as on a screen, and cost the readers no pause."""
    chosen, rewarded = driver.readers.meter, driver.clicks.meter
    while not driver.readers.started:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    console.out(f"Loading the experiment {driver.experiment} for {driver.plan.seconds:g} s.")
    then, before = driver.readers.started, 0
    while True:
        await asyncio.sleep(_SECONDS_BETWEEN_LINES)
        now, decisions = perf_counter(), chosen.answers.total()
        if driver.seconds:
            doing = f"{driver.clicks.outstanding:,} rewards still to send"
        else:
            rate, p99 = (decisions - before) / (now - then), 1_000 * chosen.latency.percentile(99)
            doing = f"{rate:8,.0f} decisions/s  p99 so far {p99:.1f} ms"
        console.out(
            f"{now - driver.readers.started:4.0f} s  {doing}  {chosen.answers['degraded']:,} degraded  "
            f"{chosen.errors.total() + rewarded.errors.total():,} errors"
        )
        then, before = now, decisions
