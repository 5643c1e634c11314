import json
import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from armwise.cli.commands import plain_errors


class FileFormat(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


@plain_errors()
def command(
    name: Annotated[str, Argument(help="The experiment.")],
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="Default: standard output.")
    ] = None,
    file_format: Annotated[
        FileFormat | None,
        Option("--format", case_sensitive=False, help="Default: csv for a .csv, else jsonl."),
    ] = None,
    users: Annotated[bool, Option("--users", help="One row for each user of a sticky experiment.")] = False,
    settled: Annotated[bool, Option("--settled", help="Stop at the first open window.")] = False,
    resume: Annotated[bool, Option("--resume", help="Carry on where the output file left off.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the output file if it exists.")] = False,
    cursor: Annotated[str | None, Option(help="Start after the row that has this cursor.")] = None,
    url: Annotated[str, Option(help="The service.")] = "http://127.0.0.1:8000",
    as_json: Annotated[bool, Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Write an experiment's decision log, or its users. The key comes from ARMWISE_ADMIN_KEY."""
    from armwise_lab.export.formats import Csv, JsonLines
    from armwise_lab.export.source import Source
    from armwise_lab.export.transfer import export, write
    from armwise_lab.remote import ADMIN_KEY, Address, key_from

    if resume and not output:
        raise typer.BadParameter("--resume needs --output")
    if users and settled:
        raise typer.BadParameter("--settled is for the log; with --users, filter on the column `settled`")
    if output and output.is_file() and output.stat().st_size and not (resume or overwrite):
        raise typer.BadParameter(f"{output} exists; pass --resume to add to it, or --overwrite")
    source = Source(Address.parse(url), name, key_from(ADMIN_KEY), users, settled)
    chosen = file_format or (output.suffix.lower().removeprefix(".") if output else None)
    form = Csv() if chosen == FileFormat.CSV else JsonLines()
    if output:
        summary = export(source, form, output, cursor, resume=resume)
    else:
        summary = write(source.records(cursor), form, sys.stdout.buffer, cursor)
    plain = f"Wrote {summary.rows:,} rows, of which {summary.open_rows:,} may still get rewards."
    typer.echo(json.dumps(asdict(summary)) if as_json else plain, err=not output)
