"""Redis as it runs in production: with a password and TLS, under Sentinels, and as a Cluster."""

import subprocess
from contextlib import ExitStack
from functools import cache
from urllib.parse import quote

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from tests.servers import HOST, RedisServer, eventually, free_port, redis_binary

PASSWORD = "s3/cr@t+word"
SENTINEL_PASSWORD = "w4tch&word"
QUICK_SYNC = ("--repl-diskless-sync-delay", 0)
_MILLISECONDS_TO_FAIL = 2_000


@cache
def speaks_tls():
    """Not every build does. One that does, given no certificate, stops and asks for it."""
    words = [redis_binary(), "--bind", HOST, "--port", "0", "--tls-port", str(free_port())]
    return b"tls-cert-file" in subprocess.run(words, capture_output=True, timeout=30).stdout


def certificate(folder):
    """A self-signed one for loopback, with its key in the same file."""
    path = folder / "loopback.pem"
    if not path.exists():
        words = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
        names = ["-subj", "/CN=loopback", "-addext", f"subjectAltName=IP:{HOST}"]
        made = subprocess.run([*words.split(), *names, "-keyout", "-"], capture_output=True, check=True)
        path.write_bytes(made.stdout)
    return path


class Guarded(RedisServer):
    """It asks for a password and, where the build can, speaks only TLS and asks for a certificate."""

    def __init__(self, folder, *options, password=PASSWORD):
        super().__init__(folder, *QUICK_SYNC, "--requirepass", password, "--masterauth", PASSWORD, *options)
        self.scheme, self.options = "redis", ""
        if speaks_tls():
            pem = certificate(folder.parent)
            self.words += ["--port", "0", "--tls-port", str(self.port)]
            self.words += ["--tls-replication", "yes", "--tls-cluster", "yes"]
            self.words += [
                word for of in ("cert", "key", "ca-cert") for word in (f"--tls-{of}-file", str(pem))
            ]
            self.scheme, self.options = "rediss", f"ssl_ca_certs={pem}&ssl_certfile={pem}"
        self.url = f"{self.scheme}://:{quote(password, safe='')}@{HOST}:{self.port}?{self.options}"


class Sentinel(Guarded):
    def __init__(self, folder, primary):
        super().__init__(folder, password=SENTINEL_PASSWORD)
        lines = [
            f"monitor main {HOST} {primary.port} 2",
            f"auth-pass main {PASSWORD}",
            f"down-after-milliseconds main {_MILLISECONDS_TO_FAIL}",
            "failover-timeout main 4000",
        ]
        (folder / "sentinel.conf").write_text("".join(f"sentinel {line}\n" for line in lines))
        self.words[1:1] = ["sentinel.conf", "--sentinel"]

    def about(self):
        with self.client() as client:
            return client.sentinel_master("main", return_responses=True)


def tell(server, *words):
    with server.client() as client:
        client.response_callbacks.clear()
        return client.execute_command(*words)


def replicas_of(server):
    """How many are in step."""
    return tell(server, "INFO", "replication").count(b"state=online")


def _url(kind, servers, rest):
    hosts = ",".join(f"{HOST}:{server.port}" for server in servers)
    return f"{servers[0].scheme}+{kind}://:{quote(PASSWORD, safe='')}@{hosts}{rest}"


class Watched(ExitStack):
    """A primary, two replicas and three Sentinels."""

    def __init__(self, folder):
        super().__init__()
        self._folder = folder

    def start(self):
        first = self.enter_context(Guarded(self._folder / "redis-0"))
        following = ("--replicaof", HOST, first.port)
        self.servers = [first]
        self.servers += [self.enter_context(Guarded(self._folder / f"redis-{n}", *following)) for n in (1, 2)]
        eventually(lambda: replicas_of(first) == 2)
        self.sentinels = [
            self.enter_context(Sentinel(self._folder / f"sentinel-{n}", first)) for n in range(3)
        ]
        for sentinel in self.sentinels:
            eventually(lambda each=sentinel: each.about()["num-other-sentinels"] == 2, 40)
        login = f"sentinel_password={quote(SENTINEL_PASSWORD)}"
        self.url = _url("sentinel", self.sentinels, f"/main?{login}&{first.options}")
        return self

    @property
    def primary(self):
        port = self.sentinels[-1].about()["port"]
        return next(server for server in self.servers if server.port == port)


class Cluster(ExitStack):
    """Three primaries, each with a replica if asked."""

    def __init__(self, folder, *, replicated):
        super().__init__()
        self._folder, self._size = folder, 6 if replicated else 3

    def start(self):
        options = ["--cluster-enabled", "yes", "--cluster-node-timeout", _MILLISECONDS_TO_FAIL]
        options += ["--cluster-require-full-coverage", "no", "--repl-ping-replica-period", 1]
        self.servers = [
            self.enter_context(Guarded(self._folder / f"redis-{n}", *options)) for n in range(self._size)
        ]
        self._ids = {server: tell(server, "CLUSTER", "MYID") for server in self.servers}
        for n, server in enumerate(self.servers):
            tell(server, "CLUSTER", "SET-CONFIG-EPOCH", n + 1)
        for n, server in enumerate(self.servers[:3]):
            first, end = (REDIS_CLUSTER_HASH_SLOTS * part // 3 for part in (n, n + 1))
            tell(server, "CLUSTER", "ADDSLOTS", *range(first, end))
        for n, server in enumerate(self.servers):
            for other in self.servers[:n]:
                tell(server, "CLUSTER", "MEET", HOST, other.port)
        self._await_gossip(replicas=0)
        for primary, replica in zip(self.servers, self.servers[3:], strict=False):
            tell(replica, "CLUSTER", "REPLICATE", self._ids[primary])
        for primary in self.servers[: self._size - 3]:
            eventually(lambda each=primary: replicas_of(each))
        self._await_gossip(replicas=self._size - 3)
        self.url = _url("cluster", self.servers[:3], f"?{self.servers[0].options}")
        return self

    def holder(self, name):
        """The primary of this experiment, as the first node that runs sees it."""
        asked = next(server for server in self.servers if server.child.poll() is None)
        slot = key_slot(name.encode())
        (port,) = [at[1] for first, last, at, *_ in tell(asked, "CLUSTER", "SLOTS") if first <= slot <= last]
        return next(server for server in self.servers if server.port == port)

    def move(self, name, target, *, midway=lambda: None):
        """Move an experiment's slot key by key, as `redis-cli --cluster reshard` does."""
        slot, source = key_slot(name.encode()), self.holder(name)
        tell(target, "CLUSTER", "SETSLOT", slot, "IMPORTING", self._ids[source])
        tell(source, "CLUSTER", "SETSLOT", slot, "MIGRATING", self._ids[target])
        pauses = [midway]
        while keys := tell(source, "CLUSTER", "GETKEYSINSLOT", slot, 3):
            tell(source, "MIGRATE", HOST, target.port, "", 0, 20_000, "AUTH", PASSWORD, "KEYS", *keys)
            while pauses:
                pauses.pop()()
        for server in (target, source):
            tell(server, "CLUSTER", "SETSLOT", slot, "NODE", self._ids[target])

    def _await_gossip(self, replicas):
        def knows_all(server):
            nodes = tell(server, "CLUSTER", "NODES")
            settled = (nodes.count(b"master"), nodes.count(b"slave")) == (self._size - replicas, replicas)
            info = tell(server, "CLUSTER", "INFO")
            return settled and b"cluster_state:ok" in info and b"cluster_slots_ok:16384" in info

        eventually(lambda: all(map(knows_all, self.servers)), 40)
