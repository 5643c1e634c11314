"""Steady traffic with arms that turn over, to see whether memory stays flat in the worker and in Redis.

python -m benchmarks.soak [--minutes N] [--window SECONDS] [--rate DECISIONS_A_SECOND]
"""

import argparse
import time
from collections import deque
from itertools import count
from random import Random

from benchmarks.harness import process_status, rig
from benchmarks.workloads import user

LIVE_ARMS = 20
NEW_ARMS_A_SECOND = 100
"""Enough to reach every cap within the first few minutes, so that the rest shows whether they hold."""
BATCHES_A_SECOND = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--window", type=int, default=60)
    parser.add_argument("--rate", type=int, default=2_000)
    options = parser.parse_args()
    rng, ids = Random(1), count()
    live = deque((f"article-{next(ids)}" for _ in range(LIVE_ARMS)), LIVE_ARMS)
    late: deque[list[dict[str, str]]] = deque([[]] * (BATCHES_A_SECOND * options.window // 12))
    decisions = rewards = 0

    print("| Minute | Worker, MB | Redis, MB |\n|--:|--:|--:|")
    with rig() as stand:
        stand.call("PUT", "/experiments/soak", {"reward": {"window_seconds": options.window}})
        started = time.monotonic()
        for step in range(1, options.minutes * 60 * BATCHES_A_SECOND + 1):
            time.sleep(max(0, started + step / BATCHES_A_SECOND - time.monotonic()))
            live.extend(f"article-{next(ids)}" for _ in range(NEW_ARMS_A_SECOND // BATCHES_A_SECOND))
            request = {"experiment": "soak", "arms": list(live)}
            requests = [request | {"user_id": user(rng)} for _ in range(options.rate // BATCHES_A_SECOND)]
            made = stand.call("POST", "/choose/batch", {"requests": requests})["results"]
            late.append([{"decision_id": each["decision_id"]} for each in made if rng.random() < 0.03])
            outcomes = stand.call("POST", "/reward/batch", {"rewards": late.popleft()})["results"]
            decisions += sum(each["mode"] == "policy" for each in made)
            rewards += sum(each["outcome"] == "accepted" for each in outcomes)
            if step % (60 * BATCHES_A_SECOND) == 0:
                worker, redis = process_status(stand.service.child.pid, "VmRSS"), stand.redis_bytes() / 2**20
                print(f"| {step // (60 * BATCHES_A_SECOND)} | {worker:.0f} | {redis:.1f} |", flush=True)
        results = stand.call("GET", "/experiments/soak/results")
    print(f"\nDecisions: {results['decisions']:,} of {decisions:,}")
    print(f"Rewards: {results['rewards']:,} of {rewards:,}")


if __name__ == "__main__":
    main()
