"""Runs the service: checks its settings, opens its store, and starts its workers."""

import asyncio
import errno
import gc
import logging.config
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.process import BaseProcess
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from armwise.config import Config, is_loopback
from armwise.errors import CannotStart

log = logging.getLogger("armwise")

_SECONDS_TO_DRAIN = 20
_SECONDS_KEPT_ALIVE = 75
"""Longer than load balancers usually wait, so that it is they who close an idle connection."""
_SECONDS_FOR_PORT = 1.5
"""The workers of a killed `serve` take a moment to go."""
_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"format": "%(asctime)s %(levelname)s %(message)s", "datefmt": "%Y-%m-%dT%H:%M:%S"}
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"armwise": {"level": "INFO"}},
}


def serve(config: Config, on_listening: Callable[[str], object] = lambda url: None) -> None:
    """Serve until SIGTERM or Ctrl-C. Raises `CannotStart`."""
    if not config.has_keys and not is_loopback(config.host):
        raise CannotStart(
            f"Serving on {config.host} needs keys. Set ARMWISE_ADMIN_KEY (for everything) and "
            "ARMWISE_API_KEY (for /choose and /reward) to long random strings: try `openssl rand -hex 24`."
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if config.workers > 1:  # The workers' metrics meet in this folder, which is read at their import.
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(
                TemporaryDirectory(prefix="armwise-")
            )
        logging.config.dictConfig(_LOGGING)
        listener = stack.enter_context(_listen(config))
        if config.redis_url is None:
            from armwise.store.embedded.server import embedded_store

            url = stack.enter_context(embedded_store(config.data_dir, config.store_megabytes))
            log.info("Keeping data in %s", config.data_dir.resolve())
            config = config.model_copy(update={"redis_url": url, "redis_replicas": 0})
        from armwise.store.preflight import check_store

        asyncio.run(check_store(config))

        host, port = listener.getsockname()[:2]
        address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        log.info("Serving on %s, with the dashboard there and the API's docs at /docs", address)
        on_listening(address)
        _run_workers(config, listener)


def _listen(config: Config) -> socket.socket:
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    deadline = time.monotonic() + _SECONDS_FOR_PORT
    while True:
        try:
            return socket.create_server((config.host, config.port), family=family, backlog=2_048)
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
                raise CannotStart(
                    f"Cannot listen on {config.host}:{config.port}: {reason}. Try another --port."
                ) from None
            time.sleep(0.05)


def _run_workers(config: Config, listener: socket.socket) -> None:
    server = uvicorn.Config(
        partial(_worker_app, config),
        factory=True,
        workers=config.workers,
        loop="uvloop",
        http="armwise.api.protocol:OneWriteProtocol",
        ws="none",
        lifespan="on",
        log_config=_LOGGING,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_SECONDS_KEPT_ALIVE,
        timeout_graceful_shutdown=_SECONDS_TO_DRAIN,
    )
    if config.workers == 1:
        uvicorn.Server(server).run([listener])
    else:
        Multiprocess(server, sockets=[listener]).run()


def _worker_app(config: Config) -> Any:
    import numpy as np

    from armwise.api.app import create_app
    from armwise.engine.worker import Worker
    from armwise.metrics import Metrics
    from armwise.store.connection.link import Link

    if parent := multiprocessing.parent_process():
        threading.Thread(target=_follow, args=[parent], daemon=True).start()
    metrics = Metrics()
    app = create_app(Worker(config, Link.to(config, metrics), metrics, np.random.default_rng()))
    # Collections that walk every imported module would be the longest pauses that a request meets.
    gc.freeze()
    gc.set_threshold(20_000)
    # While a long fold has a thread, requests must get the interpreter back quickly.
    sys.setswitchinterval(0.0002)
    return app


def _follow(parent: BaseProcess) -> None:
    """A worker whose `serve` was killed stops too, and frees the port."""
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
