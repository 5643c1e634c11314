"""One module a subcommand. Each imports what is heavy inside its function, so that all start quickly."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from armwise_lab.errors import LabError

_COULD_NOT_RUN = 2


@contextmanager
def plain_errors() -> Iterator[None]:
    """Decorates a command, so that what its user can put right ends it with a message, not a traceback."""
    try:
        yield
    except BrokenPipeError:
        raise  # As in `| head`, which Typer ends quietly.
    except (LabError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(_COULD_NOT_RUN) from None
