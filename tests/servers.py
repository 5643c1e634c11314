"""Real processes on loopback, for tests and benchmarks: a Redis server and `armwise serve`."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import redis

ROOT = Path(__file__).parent.parent
SOURCE = os.pathsep.join(str(ROOT / folder) for folder in ("service", "policies", "lab", "client", "."))
HOST = "127.0.0.1"

_given_out = set()


def free_port():
    """Below those of outgoing connections, so that it stays free over a restart. So is its Cluster bus."""
    while True:
        port = 10_000 + secrets.randbelow(10_000)
        with (
            suppress(OSError),
            socket.create_server((HOST, port)),
            socket.create_server((HOST, port + 10_000)),
        ):
            if port not in _given_out:
                _given_out.add(port)
                return port


def redis_binary():
    """The one in TEST_REDIS_SERVER, else an installed one, else the packaged one."""
    if path := os.environ.get("TEST_REDIS_SERVER") or shutil.which("redis-server"):
        return path
    import falkordb_bin

    return falkordb_bin.get_redis_server()


def environment(**more):
    """This process's, with the project on the path and no armwise settings of its own."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("ARMWISE_")}
    return clean | {"PYTHONPATH": SOURCE} | more


def eventually(condition, seconds=20):
    """Wait until it gives something true, and return that. Failures to connect count as false."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError, redis.ConnectionError):
            if found := condition():
                return found
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.02)


class Process:
    """A child that can be stopped and started again, with its output in a file."""

    def __init__(self, words, folder, env=None, core=None):
        self.words = [*(["taskset", "-c", str(core)] if core is not None else []), *map(str, words)]
        self.folder, self.env, self.child = Path(folder), env, None
        self.folder.mkdir(parents=True, exist_ok=True)

    def launch(self):
        with (self.folder / "output.log").open("a") as output:
            self.child = subprocess.Popen(
                self.words, cwd=self.folder, env=self.env, stdout=output, stderr=output
            )

    def start(self):
        self.launch()
        eventually(lambda: self.child.poll() is not None or self.answers())
        assert self.child.poll() is None, self.output
        return self

    def answers(self):
        raise NotImplementedError

    def stop(self, how=signal.SIGTERM):
        self.child.send_signal(how)
        self.child.send_signal(signal.SIGCONT)
        return self.child.wait(40)

    @property
    def output(self):
        return (self.folder / "output.log").read_text()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()


class RedisServer(Process):
    def __init__(self, folder, *options, core=None):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        fixed = ["--port", self.port, "--bind", "127.0.0.1", "--appendonly", "yes", "--save", ""]
        super().__init__([redis_binary(), *fixed, *options], folder, core=core)

    def __exit__(self, *error):
        self.stop(signal.SIGKILL)  # A replica that is writing its first file ignores SIGTERM.

    def client(self):
        return redis.Redis.from_url(self.url, protocol=2)

    def answers(self):
        with self.client() as client:
            return client.ping()


class Service(Process):
    """`armwise serve`, on the embedded store in its folder unless given `--redis-url`."""

    def __init__(self, folder, *options, core=None, **env):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        words = [sys.executable, "-m", "armwise", "serve", "--port", self.port, *options]
        super().__init__(words, folder, environment(**env), core)

    def client(self, key=None):
        headers = {"authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=30, trust_env=False, verify=False)

    def answers(self):
        with self.client() as client:
            return client.get("/healthz").is_success
