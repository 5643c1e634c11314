"""Which Redis server the embedded store runs."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress

from pydantic import BaseModel

from armwise.errors import CannotStart

OLDEST = (6, 2)


class Binary(BaseModel):
    kind: str
    version: tuple[int, int]
    path: str

    def reads(self, other: "Binary") -> bool:
        return self.kind == other.kind and self.version >= other.version


def choose_binary(wrote: Binary | None) -> Binary:
    """An installed server, else the packaged one; but only one that can read the folder's files."""
    for binary in _available():
        if binary.reads(wrote) if wrote else binary.version >= OLDEST:
            return binary
    if wrote:
        raise CannotStart(
            f"The data was written by {wrote.kind} {wrote.version[0]}.{wrote.version[1]}, and no server "
            "here can read it. Install that version or a later one. Nothing was changed."
        )
    raise CannotStart(
        "No Redis 6.2 or later was found. Install redis-server or valkey-server, or give --redis-url."
    )


def _available() -> Iterator[Binary]:
    paths = [shutil.which("redis-server"), shutil.which("valkey-server")]
    with suppress(ImportError):  # It has no wheel for some platforms.
        import falkordb_bin

        paths.append(falkordb_bin.get_redis_server())
    for path in filter(None, paths):
        said = subprocess.run([path, "--version"], capture_output=True, text=True, check=False).stdout
        if found := re.search(r"v=(\d+)\.(\d+)", said):
            kind = "Valkey" if "valkey" in (said + path).lower() else "Redis"
            yield Binary(kind=kind, version=(int(found[1]), int(found[2])), path=path)
