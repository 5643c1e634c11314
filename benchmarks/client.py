"""What the client adds to a call on loopback, and whether rewards count exactly once across kills.

python -m benchmarks.client
"""

import asyncio
import json
import logging
import signal
import socket
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from armwise_client import AsyncClient, Client
from tests.servers import Service


async def latencies(service: Service, rounds: int = 3_000, **request: Any) -> dict[str, float]:
    """Median milliseconds. The ways of calling take turns, so that all meet the same conditions."""
    body = json.dumps({"experiment": "bench", **request}).encode()
    prepared = b"POST /choose HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
    with (
        socket.create_connection(("127.0.0.1", service.port)) as bare,
        Client(service.url, timeout=5) as client,
    ):
        async with AsyncClient(service.url, timeout=5) as waiting:

            def by_socket() -> None:
                bare.sendall(prepared)
                while not bare.recv(4096).endswith(b"}"):
                    pass

            decision = client.choose("bench", fallback="a", **request)
            calls: dict[str, Callable[[], Any]] = {
                "prepared bytes on a bare socket": by_socket,
                "Client.choose": lambda: client.choose("bench", fallback="a", **request),
                "AsyncClient.choose": lambda: waiting.choose("bench", fallback="a", **request),
                "Client.reward": lambda: client.reward(decision),
            }
            times: dict[str, list[float]] = {name: [] for name in calls}
            for _ in range(rounds):
                for name, call in calls.items():
                    start = time.perf_counter()
                    if isinstance(answer := call(), Awaitable):
                        await answer
                    times[name].append(time.perf_counter() - start)
            assert not client.stats["fallback"] + waiting.stats["fallback"]
    return {name: 1000 * median(each) for name, each in times.items()}


def across_kills(service: Service, rewards: int, kills: int) -> dict[str, Any]:
    """Hand over rewards of 1 each, and kill the service with SIGKILL while batches are on their way."""
    with service.client() as http, Client(service.url, timeout=30, close_timeout=60) as client:
        http.put("/experiments/kills", json={"arms": ["a", "b"], "reward": {"kind": "numeric"}})
        ids = [client.choose("kills", fallback="a").decision_id for _ in range(100)]
        for kill in range(kills):
            for number in range(kill, rewards, kills):
                client.reward(ids[number % len(ids)], reward_id=number)
            _kill_while_sending(service, client, after=0.003 * (kill + 1))
        client.flush()
        results = http.get("/experiments/kills/results").json()
    return {"counted": sum(arm["reward_sum"] for arm in results["arms"]), **client.stats}


def _kill_while_sending(service: Service, client: Client, after: float) -> None:
    answered = client.stats["accepted"]
    while (stats := client.stats)["accepted"] == answered and stats["waiting"]:
        time.sleep(0.001)
    time.sleep(after)
    service.stop(signal.SIGKILL)
    service.start()


def main() -> None:
    logging.getLogger("armwise_client").setLevel(logging.ERROR)
    with TemporaryDirectory() as folder, Service(Path(folder)) as service:
        with service.client() as http:
            http.put("/experiments/bench", json={"arms": [f"arm-{each}" for each in range(20)]})
        for name, milliseconds in asyncio.run(latencies(service)).items():
            print(f"{name:32} {milliseconds:.3f} ms")
        print("100,000 rewards across 10 kills:", across_kills(service, 100_000, 10))


if __name__ == "__main__":
    main()
