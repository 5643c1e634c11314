"""The rig for speed: one worker on one core; wrk and Redis on the other."""

import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import orjson

from tests.servers import Process, RedisServer, Service, environment, free_port

SERVICE_CORE, LOAD_CORE = 0, 1
KEY = "benchmark"


@dataclass
class Load:
    requests: int
    seconds: float
    median: float
    p99: float
    errors: int

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


class Baselines(Process):
    def __init__(self, folder: Path, redis_url: str) -> None:
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        words = [sys.executable, "-m", "uvicorn", "benchmarks.baselines:app", "--port", port]
        words += ["--no-access-log", "--no-proxy-headers", "--no-server-header"]
        super().__init__(words, folder, environment(BASELINE_REDIS_URL=redis_url), SERVICE_CORE)

    def answers(self) -> bool:
        return httpx.get(f"{self.url}/docs", trust_env=False).is_success


@dataclass
class Rig:
    folder: Path
    redis: RedisServer
    service: Service
    baselines: Baselines
    http: httpx.Client

    def wrk(self, url: str, bodies: Iterable[Any], seconds: int, connections: int = 64) -> Load:
        (file := self.folder / "bodies").write_bytes(b"\n".join(map(orjson.dumps, bodies)))
        script = Path(__file__).with_name("replay.lua")
        words = [
            "wrk",
            "-t1",
            f"-c{connections}",
            f"-d{seconds}s",
            "--timeout",
            "20s",
            "-s",
            script,
            url,
            file,
            KEY,
        ]
        said = subprocess.run(words, capture_output=True, check=True).stdout
        return Load(**orjson.loads(said.splitlines()[-1]))

    def call(self, method: str, path: str, body: Any = None) -> Any:
        response = self.http.request(method, path, content=None if body is None else orjson.dumps(body))
        return orjson.loads(response.raise_for_status().content or "null")

    def choose(self, requests: Iterable[Any]) -> Iterator[Any]:
        for some in batched(requests, 500):
            yield from self.call("POST", "/choose/batch", {"requests": some})["results"]

    def decide(self, requests: Iterable[Any], click_rate: float = 0.02) -> None:
        """Make some history, in which arms earn from this rate up to twice it."""
        rng = Random(1)
        for decisions in batched(self.choose(requests), 5_000):
            rewards = [
                {"decision_id": each["decision_id"], "arm": each["arm"]}
                for each in decisions
                if rng.random() < click_rate * (1 + int(each["arm"][4:]) % 20 / 20)
            ]
            self.call("POST", "/reward/batch", {"rewards": rewards})

    def start_afresh(self) -> None:
        self.service.stop()
        with self.redis.client() as client:
            client.flushall()
        self.service.start()

    def metric(self, series: str) -> float:
        """The largest value among the series that start like this."""
        lines = self.http.get("/metrics").text.splitlines()
        return max((float(line.rsplit(" ", 1)[1]) for line in lines if line.startswith(series)), default=0)

    def redis_bytes(self) -> int:
        with self.redis.client() as client:
            memory = client.info("memory")
        return memory["used_memory"] - memory["mem_not_counted_for_evict"] - memory["mem_clients_normal"]


@contextmanager
def rig() -> Iterator[Rig]:
    """Default settings with keys on, and Redis with its append-only file on."""
    os.sched_setaffinity(0, {LOAD_CORE})
    with (
        TemporaryDirectory() as name,
        RedisServer(Path(name, "redis"), core=LOAD_CORE) as redis,
        Service(
            Path(name, "service"), "--redis-url", redis.url, core=SERVICE_CORE, ARMWISE_ADMIN_KEY=KEY
        ) as service,
        Baselines(Path(name, "baselines"), redis.url) as baselines,
        service.client(KEY) as http,
    ):
        yield Rig(Path(name), redis, service, baselines, http)


def batched(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    rest = iter(items)
    while some := list(islice(rest, size)):
        yield some


def process_status(pid: int, field: str) -> float:
    """A size from /proc in megabytes, such as VmRSS or its peak, VmHWM."""
    (line,) = [
        line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith(field)
    ]
    return int(line.split()[1]) / 1024


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
