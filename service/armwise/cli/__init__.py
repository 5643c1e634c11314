"""The `armwise` command. Each module of `commands` is one subcommand, by its function `command`."""

import importlib
import os
import pkgutil
import sys
from typing import Annotated

import typer

from armwise import __version__
from armwise.cli import commands
from armwise.errors import CannotStart


def _armwise(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Choose what to show, and learn from what happens."""
    if version:
        typer.echo(f"armwise {__version__}")
        raise typer.Exit


def build() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_armwise)
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(module.name)(importlib.import_module(f"{commands.__name__}.{module.name}").command)
    return app


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The arrays are small, so more would only spin.
    try:
        build()(prog_name="armwise")
    except CannotStart as error:
        sys.exit(f"armwise: {error}")
