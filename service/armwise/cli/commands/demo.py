from typing import Annotated

import typer


def command(
    host: Annotated[str | None, typer.Option(help="As for serve.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(help="0 takes any free one.", show_default="8000")] = None,
) -> None:
    """Watch it learn: the service on throw-away data, with simulated readers.

    It never touches your own Redis or data folder, and leaves nothing behind.
    """
    import secrets
    import signal
    import threading
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from armwise.cli.server import serve
    from armwise.config import load_config
    from armwise_lab.demo import visit

    config = load_config(host=host, port=port, workers=1)
    readers_key, stop = secrets.token_hex(), threading.Event()
    admin_keys = [*config.admin_key, readers_key] if config.has_keys else []

    def send_readers(url: str) -> None:
        def invite() -> None:
            typer.echo(
                "\nSimulated readers are visiting a front page and an A/B test. Watch it learn:\n\n"
                f"    {url}/\n\nCtrl-C stops the demo and deletes its data."
            )

        threading.Thread(target=visit, args=[url, readers_key, invite, stop], daemon=True).start()

    # Closing the terminal cleans up too.
    signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with TemporaryDirectory(prefix="armwise-demo-") as folder:
        throw_away = {"redis_url": None, "data_dir": Path(folder), "admin_key": admin_keys}
        try:
            serve(config.model_copy(update=throw_away), send_readers)
        finally:
            stop.set()
