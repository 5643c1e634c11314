"""A store that can never do stops the start. One that is merely away does not."""

from ssl import SSLCertVerificationError

from redis.exceptions import AuthenticationError, NoPermissionError

from armwise.config import Config
from armwise.errors import CannotStart, Unavailable
from armwise.metrics import Metrics
from armwise.store.connection.health import info
from armwise.store.connection.link import Link
from armwise.store.connection.topology import Mismatch
from armwise.store.embedded.binaries import OLDEST
from armwise.store.registry import Registry


async def check_store(config: Config) -> None:
    link = Link.to(config, Metrics())
    try:
        for shard in (await link.shards())[:1]:
            _check_server(await info(link, shard, "server"))
        await Registry(link).identity()
    except Unavailable as error:
        if reason := _lasting(error.__cause__):
            raise CannotStart(f"--redis-url: {reason}") from None
    finally:
        await link.close()


def _check_server(server: dict[str, str]) -> None:
    if "sentinel" in (server.get("redis_mode"), server.get("server_mode")):
        raise CannotStart("--redis-url: that is a Sentinel. Write redis+sentinel://host:port,.../name.")
    version = server.get("redis_version")
    if version and tuple(map(int, version.split(".")[:2])) < OLDEST:
        raise CannotStart(f"--redis-url: that is Redis {version}, and armwise needs 6.2 or later.")


def _lasting(error: BaseException | None) -> str | None:
    """Why waiting would not help, if it would not."""
    if isinstance(error, AuthenticationError):
        return "Redis refused the user name or password. A Sentinel's go in ?sentinel_password=."
    if isinstance(error, Mismatch | NoPermissionError):
        return str(error)
    if error and isinstance(error.__context__, SSLCertVerificationError):
        return (
            f"Redis's certificate was refused: {error.__context__.verify_message}. "
            "A private authority's goes in ?ssl_ca_certs=FILE."
        )
    return None
