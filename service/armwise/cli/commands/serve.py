from pathlib import Path
from typing import Annotated

import typer


def command(
    host: Annotated[
        str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[int | None, typer.Option(help="The port to listen on.", show_default="8000")] = None,
    workers: Annotated[
        int | None, typer.Option(help="Processes; at most one a core.", show_default="1")
    ] = None,
    redis_url: Annotated[
        str | None, typer.Option(help="Your own Redis.", show_default="a private one")
    ] = None,
    data_dir: Annotated[
        Path | None, typer.Option(help="The private one's folder.", show_default="armwise-data")
    ] = None,
) -> None:
    """Run the service.

    Each option is also an environment variable, such as ARMWISE_REDIS_URL. Keys come only from
    ARMWISE_API_KEY and ARMWISE_ADMIN_KEY, and are needed on any address but loopback.
    """
    from armwise.cli.server import serve
    from armwise.config import load_config

    serve(load_config(host=host, port=port, workers=workers, redis_url=redis_url, data_dir=data_dir))
