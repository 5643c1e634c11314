"""What the service costs and how soon it reacts: start-up, Redis's memory, freshness, idle CPU, results.

python -m benchmarks.footprint [--users N]
"""

import argparse
import time
from random import Random
from statistics import median

from benchmarks.harness import KEY, SERVICE_CORE, Rig, cpu_seconds, process_status, rig
from benchmarks.workloads import arms, user
from tests.servers import Service, eventually


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=1_000_000)
    options = parser.parse_args()
    print("| What | Measured | Target |\n|---|--:|--:|")
    with rig() as stand:
        _row("`serve` answers, on a new embedded store", f"{start_up(stand):.2f} s", "2 s")
        _row("A reward moves another replica, worst of 40", f"{freshness(stand) * 1e3:.0f} ms", "250 ms")
        for title, batch, with_user in (
            ("alone", 1, False),
            ("alone, UUID user", 1, True),
            ("in groups of 32", 32, False),
        ):
            _row(f"A pending decision, {title}", f"{pending_bytes(stand, batch, with_user):.0f} B", "100 B")
        size, results = sticky(stand, options.users)
        _row(f"A settled sticky user, of {options.users:,} UUIDs", f"{size:.0f} B", "100 B")
        _row("Results of that experiment, median", f"{results * 1e3:.1f} ms", "50 ms")
        _row(
            "The worker's peak memory so far",
            f"{process_status(stand.service.child.pid, 'VmHWM'):.0f} MB",
            "150 MB",
        )
        _row("CPU with 1,000 idle experiments", f"{idle_cpu(stand):.1%}", "")


def start_up(stand: Rig) -> float:
    started = time.monotonic()
    with Service(stand.folder / "embedded", core=SERVICE_CORE):
        return time.monotonic() - started


def freshness(stand: Rig) -> float:
    """From a reward's reply on one replica to a changed probability on another, which is busy or asleep."""
    delays = []
    with (
        Service(stand.folder / "other", "--redis-url", stand.redis.url, ARMWISE_ADMIN_KEY=KEY) as other,
        other.client(KEY) as http,
    ):
        for trial in range(40):
            name = f"fresh-{trial}"

            def chance(name: str = name) -> float:
                return http.post("/choose", json={"experiment": name, "record": False}).json()["probability"]

            stand.call("PUT", f"/experiments/{name}", {"arms": arms(2)})
            decisions = stand.call("POST", "/choose/batch", {"requests": [{"experiment": name}] * 400})[
                "results"
            ]
            chance()
            time.sleep(0.6 if trial % 4 == 0 else trial / 400)
            rewards = [{"decision_id": each["decision_id"]} for each in decisions if each["arm"] == "arm-0"][
                :50
            ]
            stand.call("POST", "/reward/batch", {"rewards": rewards})
            started = time.monotonic()
            eventually(lambda: chance() > 0.9)
            delays.append(time.monotonic() - started)
            stand.call("DELETE", f"/experiments/{name}")
    return max(delays)


def pending_bytes(stand: Rig, batch: int, with_user: bool) -> float:
    rng = Random(1)

    def decide(count: int) -> int:
        for _ in range(count // batch):
            requests = [
                {"experiment": "size", "user_id": user(rng) if with_user else None} for _ in range(batch)
            ]
            stand.call("POST", "/choose/batch", {"requests": requests})
        stand.call("GET", "/experiments/size/results")
        return stand.redis_bytes()

    stand.call("PUT", "/experiments/size", {"arms": arms(20)})
    before, after = decide(3_200), decide(19_200)
    stand.call("DELETE", "/experiments/size")
    return (after - before) / 19_200


def sticky(stand: Rig, users: int) -> tuple[float, float]:
    """Redis's bytes for each user, with the capped log and 3% of them buying; and the time for results."""
    rng, before = Random(1), stand.redis_bytes()
    settings = {"arms": arms(4), "sticky": True, "reward": {"kind": "numeric", "window_seconds": 5}}
    stand.call("PUT", "/experiments/users", settings)
    for _ in range(users // 1_000):
        requests = [{"experiment": "users", "user_id": user(rng)} for _ in range(1_000)]
        stand.call("POST", "/choose/batch", {"requests": requests})
        stand.call("POST", "/reward/batch", {"rewards": [each | {"value": 19.9} for each in requests[:30]]})
    eventually(lambda: stand.call("GET", "/experiments/users/results")["pending"] == 0)
    times = []
    for _ in range(20):
        started = time.monotonic()
        stand.call("GET", "/experiments/users/results")
        times.append(time.monotonic() - started)
    size = (stand.redis_bytes() - before) / users
    stand.call("DELETE", "/experiments/users")
    return size, median(times)


def idle_cpu(stand: Rig, seconds: int = 20) -> float:
    for number in range(1_000):
        stand.call("PUT", f"/experiments/idle-{number}", {"arms": arms(20)})
        stand.call("POST", "/choose", {"experiment": f"idle-{number}"})
    time.sleep(5)
    before = cpu_seconds(stand.service.child.pid)
    time.sleep(seconds)
    return (cpu_seconds(stand.service.child.pid) - before) / seconds


def _row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
