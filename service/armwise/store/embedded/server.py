"""The default store: a private Redis server on a Unix socket, with its data in one folder.

serve.lock    held by the `serve` that owns the folder; has its pid
server.lock   held by the server itself, so that one left behind by `kill -9` is noticed; has its pid
server.json   which kind of server wrote the data, and that there is data
"""

import fcntl
import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from urllib.parse import quote

import redis

from armwise.errors import CannotStart
from armwise.store import keys
from armwise.store.embedded.binaries import Binary, choose_binary
from armwise.store.registry import FORMAT

log = logging.getLogger(__name__)

_SOCKET = "redis.sock"
_LONGEST_SOCKET_PATH = 100
_SECONDS_TO_STOP = 30


@contextmanager
def embedded_store(folder: Path, megabytes: int) -> Iterator[str]:
    """Run the server for as long as the block lasts, starting it again if it dies. Yields its URL."""
    folder = folder.resolve()
    with ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            owner = stack.enter_context((folder / "serve.lock").open("a"))
        except OSError as error:
            raise CannotStart(f"--data-dir: cannot use {folder}: {error.strerror}.") from None
        if not _lock(owner):
            raise CannotStart(
                f"Another `armwise serve` is using {folder}. Stop it, or name another --data-dir."
            )
        owner.truncate(0)
        print(os.getpid(), file=owner, flush=True)
        socket = folder / _SOCKET
        if len(bytes(socket)) > _LONGEST_SOCKET_PATH:
            shortcut = Path(stack.enter_context(TemporaryDirectory(prefix="armwise-"))) / "data"
            shortcut.symlink_to(folder)
            socket = shortcut / _SOCKET
        server = _Server(folder, socket, megabytes)
        stack.callback(server.stop)
        server.start()
        threading.Thread(target=server.keep_alive, daemon=True).start()
        yield f"unix://{quote(str(socket))}"


class _Server:
    def __init__(self, folder: Path, socket: Path, megabytes: int) -> None:
        self._folder, self._socket, self._megabytes = folder, socket, megabytes
        self._record = folder / "server.json"
        self._process: subprocess.Popen[bytes] | None = None
        self._stopping = False
        self._changing = threading.Lock()

    def start(self) -> None:
        wrote = Binary.model_validate_json(self._record.read_bytes()) if self._record.exists() else None
        binary = choose_binary(wrote)
        with (self._folder / "server.lock").open("a+") as lock:
            _evict_orphan(lock)
            had_data = self._check_files(expected=wrote is not None)
            with (self._folder / "redis.log").open("w") as output:
                self._process = subprocess.Popen(
                    [binary.path, *self._options()],
                    cwd=self._folder,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    pass_fds=[lock.fileno()],
                    start_new_session=True,  # Ctrl-C must reach it only after the workers have drained.
                )
            lock.truncate(0)
            lock.write(str(self._process.pid))
        with redis.Redis.from_url(f"unix://{quote(str(self._socket))}", protocol=2) as client:
            self._await_loading(client, self._process)
            if had_data and wrote and not client.exists(keys.STORE):
                raise self._unreadable("its files hold no armwise data any more")
            if not client.exists(keys.STORE):
                client.hset(keys.STORE, "format", FORMAT)
        if binary != wrote:
            (draft := self._record.with_suffix(".new")).write_text(binary.model_dump_json())
            draft.replace(self._record)

    def keep_alive(self) -> None:
        while self._process:
            self._process.wait()
            with self._changing:
                if self._stopping:
                    return
                log.error("The embedded store has stopped; starting it again.")
                try:
                    self.start()
                except (CannotStart, redis.RedisError, OSError) as error:
                    log.error(error)
                    self._process.terminate()
            time.sleep(1)

    def stop(self) -> None:
        with self._changing:
            self._stopping = True
        if self._process:
            self._process.terminate()
            self._process.wait(_SECONDS_TO_STOP)

    def _options(self) -> list[str]:
        options = {
            "port": "0",
            "unixsocket": _SOCKET,
            "unixsocketperm": "600",
            "appendonly": "yes",
            "appendfsync": "always",
            "save": "",
            "repl-diskless-sync": "yes",  # A backup starts at once, and leaves no dump.rdb behind.
            "repl-diskless-sync-delay": "0",
            "maxmemory": f"{self._megabytes}mb",
            "maxmemory-policy": "noeviction",
            "hash-max-ziplist-entries": "1024",  # Keeps sticky users packed up to about 14 million.
        }
        return [word for name, value in options.items() for word in (f"--{name}", value)]

    def _check_files(self, *, expected: bool) -> bool:
        """Whether there is data. Redis would start empty beside files that it does not find its way to."""
        parts, single, backup = (
            self._folder / name for name in ("appendonlydir", "appendonly.aof", "dump.rdb")
        )
        if any(parts.glob("*.manifest")) or single.exists():
            return True
        if any(parts.glob("*")):
            raise self._unreadable("appendonlydir has lost its manifest")
        if backup.exists():  # A snapshot is a valid start of an append-only file.
            backup.rename(single)
            return True
        if expected:
            raise self._unreadable("its append-only files are missing")
        return False

    def _await_loading(self, client: redis.Redis, process: "subprocess.Popen[bytes]") -> None:
        while process.poll() is None:
            with suppress(redis.ConnectionError):
                client.ping()
                return
            time.sleep(0.01)
        last_words = (self._folder / "redis.log").read_text(errors="replace").splitlines()[-3:]
        raise self._unreadable("\n  ".join(["the server stopped, saying", *last_words]))

    def _unreadable(self, reason: str) -> CannotStart:
        return CannotStart(
            f"The data in {self._folder} cannot be read: {reason}.\n"
            "Repair it or restore a backup; to start afresh, name another --data-dir."
        )


def _lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _evict_orphan(lock: IO[str]) -> None:
    """Take the server's lock, first stopping any server that outlived its `serve`."""
    if _lock(lock):
        return
    lock.seek(0)
    pid = lock.read()
    with suppress(ProcessLookupError, ValueError):
        os.kill(int(pid), signal.SIGTERM)
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while not _lock(lock):
        if time.monotonic() > deadline:
            raise CannotStart(
                f"An earlier embedded store (process {pid}) will not stop. End it and try again."
            )
        time.sleep(0.01)
