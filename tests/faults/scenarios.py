"""The faults. Each is played under load on a `Stage`, and ends with its audit."""

import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path

import pytest

from armwise.store.scripts import script
from tests.faults.fleets import Cluster, Watched, replicas_of, tell
from tests.faults.proxy import CUT, PASS, SILENCE, Proxy
from tests.faults.readers import EXPERIMENTS
from tests.servers import HOST, eventually, free_port

SCENARIOS = {}


def scenario(play):
    SCENARIOS[play.__name__.replace("_", "-")] = play
    return play


@scenario
def worker_killed(stage):
    """`kill -9` of a worker mid-fold: once before its new state reaches Redis, once before it hears so."""
    redis = stage.redis()
    proxy = stage.enter_context(Proxy(redis))
    doomed = stage.service(proxy, "--workers", 2)
    readers = stage.load(stage.service(redis), doomed)
    readers.mortal.add(doomed)
    dead = set()
    for fate in (CUT, PASS):
        eventually(lambda: len(set(_workers(doomed, proxy).values()) - dead) == 2, 60)
        readers.await_progress()
        dead.update(_kill_at_next_swap(doomed, proxy, fate))
    return stage.audit()


@scenario
def replica_killed(stage):
    """`kill -9` of one of two service replicas, which then comes back."""
    redis = stage.redis()
    doomed = stage.service(redis)
    readers = stage.load(stage.service(redis), doomed)
    _doom(readers, doomed, signal.SIGKILL)
    readers.await_progress()
    readers.introduce(doomed.start())
    return stage.audit()


@scenario
def replica_drained(stage):
    """SIGTERM to one of two service replicas."""
    redis = stage.redis()
    leaving = stage.service(redis)
    readers = stage.load(stage.service(redis), leaving)
    assert _doom(readers, leaving, signal.SIGTERM) == 0
    audit = stage.audit()
    assert audit.unseen <= audit.degraded
    return audit


@scenario
def redis_killed(stage):
    """`kill -9` of Redis, with its default `appendfsync everysec`, twice."""
    redis = stage.redis()
    readers = stage.load(stage.service(redis))
    for _ in range(2):
        redis.stop(signal.SIGKILL)
        readers.await_mode("degraded")
        redis.start()
        readers.await_progress()
    return stage.audit(redis_died=True)


@scenario
def redis_frozen(stage):
    """Redis stopped for 10 s."""
    redis = stage.redis()
    readers = stage.load(stage.service(redis))
    redis.child.send_signal(signal.SIGSTOP)
    stage.wait(10)
    readers.await_mode("degraded")
    redis.child.send_signal(signal.SIGCONT)
    return stage.audit()


@scenario
def redis_slow(stage):
    """Every round trip to Redis takes 100 ms."""
    proxy = stage.enter_context(Proxy(stage.redis()))
    readers = stage.load(stage.service(proxy))
    proxy.on_request = proxy.on_reply = lambda chunk, port: time.sleep(0.05) or PASS
    stage.wait(3)
    readers.await_progress(of=lambda books: books.modes.total())
    proxy.behave()
    return stage.audit()


@scenario
def redis_read_only(stage):
    """Redis made a replica of a primary that is not there."""
    redis = stage.redis()
    readers = stage.load(stage.service(redis))
    tell(redis, "REPLICAOF", HOST, free_port())
    stage.wait(1)
    readers.await_mode("degraded")
    tell(redis, "REPLICAOF", "NO", "ONE")
    return stage.audit()


@scenario
def redis_full(stage):
    """Redis's memory limit set below what it holds."""
    redis = stage.redis()
    readers = stage.load(stage.service(redis))
    tell(redis, "CONFIG", "SET", "maxmemory", 1)
    stage.wait(1)
    readers.await_mode("degraded")
    tell(redis, "CONFIG", "SET", "maxmemory", 0)
    return stage.audit()


@scenario
def replies_dropped(stage):
    """A proxy loses 6% of Redis's replies: five in six by closing the connection, the rest in silence."""
    proxy, rng, fates = stage.enter_context(Proxy(stage.redis())), random.Random(0), []
    readers = stage.load(stage.service(proxy))

    def lose_some(chunk, port):
        fates.extend(rng.choices([PASS, CUT, SILENCE], [94, 5, 1]))
        return fates[-1]

    proxy.on_reply = lose_some
    stage.wait(3)
    eventually(lambda: fates.count(CUT) >= 30 and fates.count(SILENCE) >= 5, 90)
    proxy.behave()
    readers.await_progress()
    return stage.audit()


@scenario
def sentinel_failover(stage):
    """`kill -9` of a primary with two replicas under three Sentinels, over TLS; it then comes back."""
    fleet = stage.enter_context(Watched(stage.folder)).start()
    readers, old = stage.load(stage.service(fleet)), fleet.primary
    old.stop(signal.SIGKILL)
    readers.await_mode("degraded")
    eventually(lambda: fleet.primary is not old, 90)
    readers.await_mode("policy")
    old.words += ["--replicaof", HOST, str(fleet.primary.port)]
    old.start()
    return stage.audit(redis_died=True)


@scenario
def cluster_failover(stage):
    """A Cluster of three primaries with a replica each, over TLS: one is killed, and then a slot moves."""
    cluster = stage.enter_context(Cluster(stage.folder, replicated=True)).start()
    readers, old = stage.load(stage.service(cluster)), cluster.holder("clicks")
    others = [name for name in EXPERIMENTS if cluster.holder(name) is not old]
    old.stop(signal.SIGKILL)
    readers.await_mode("degraded", ["clicks"])
    readers.await_progress(others)
    readers.await_mode("policy")
    old.start()
    eventually(lambda: cluster.holder("clicks") is not old and replicas_of(cluster.holder("clicks")), 60)
    readers.await_progress()
    cluster.move(others[0], cluster.holder("clicks"), midway=lambda: stage.wait(0.5))
    return stage.audit(redis_died=True)


@scenario
def clocks_apart(stage):
    """Two service replicas whose clocks are five minutes apart, which is longer than a window."""
    if not shutil.which("faketime"):
        pytest.skip("it needs faketime")
    library = subprocess.check_output(["faketime", "-f", "+0", "printenv", "LD_PRELOAD"], text=True).strip()
    redis = stage.redis()
    services = [
        stage.service(redis, LD_PRELOAD=library, FAKETIME=offset, FAKETIME_DONT_FAKE_MONOTONIC="1")
        for offset in ("-150", "+150")
    ]
    slow, fast = map(_clock, services)
    assert 280 < fast - slow < 320
    stage.load(*services)
    stage.wait(2)
    return stage.audit()


def _kill_at_next_swap(service, proxy, fate):
    killed = set()

    def watch(chunk, port):
        if script("swap").sha.encode() not in chunk or not (pid := _workers(service, proxy).get(port)):
            return PASS
        proxy.behave()
        os.kill(pid, signal.SIGKILL)
        killed.add(pid)
        return fate

    proxy.on_request = watch
    with service.client() as http:  # Whoever is asked for results folds, even if another holds the lease.
        return eventually(lambda: killed or not http.get("/experiments/clicks/results"), 60)


def _doom(readers, service, how):
    """Signal it with requests in flight, and return its exit code."""
    readers.stopping.add(service)
    return service.stop(how)


def _clock(service):
    with service.client() as http:
        return parsedate_to_datetime(http.get("/healthz").headers["date"]).timestamp()


def _workers(service, proxy):
    """The worker behind each of this service's connections to the proxy, by its local port."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    ports = {
        f"socket:[{row[9]}]": int(row[1][-4:], 16) for row in rows if row[2].endswith(f":{proxy.port:04X}")
    }
    pid = service.child.pid
    return {
        ports[target]: int(child)
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        for target in _open_files(child)
        if target in ports
    }


def _open_files(pid):
    """Cut short where the process, or a file of it, has just gone."""
    with suppress(OSError):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            yield str(link.readlink())
