"""What a primary says about its own memory and settings."""

from armwise.store.connection.link import Link, Purpose
from armwise.store.connection.shard import Memory, Shard


async def info(link: Link, shard: Shard, *sections: str) -> dict[str, str]:
    """Sections of INFO, or nothing where the server does not tell."""
    replies = await link.ask(shard, *[("INFO", each) for each in sections], purpose=Purpose.BACKGROUND)
    lines = b"".join(filter(None, replies)).decode(errors="replace").splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)


async def memory(link: Link, shard: Shard) -> Memory | None:
    """As Redis holds it against its limit: without the buffers for its file and its replicas."""
    found = await info(link, shard, "memory")
    if "used_memory" not in found:
        return None
    used = int(found["used_memory"]) - int(found.get("mem_not_counted_for_evict", 0))
    return Memory(used, int(found.get("maxmemory", 0)))


async def dangers(link: Link, shard: Shard, *, replicas: int | None) -> list[str]:
    """The server's settings that would evict or forget data. No key has a TTL, so volatile-* is safe."""
    found = await info(link, shard, "memory", "persistence", "replication")
    (fsync,) = await link.ask(shard, ("CONFIG", "GET", "appendfsync"), purpose=Purpose.BACKGROUND)
    faults = []
    if (policy := found.get("maxmemory_policy", "")).startswith("allkeys"):
        faults.append(f"has maxmemory-policy {policy}, and will evict armwise's data. Set it to noeviction.")
    if found.get("aof_enabled") == "0":
        faults.append("has appendonly no, and will forget accepted rewards when it restarts. Set it to yes.")
    elif fsync and fsync[1] != b"always":
        faults.append(
            f"has appendfsync {fsync[1].decode()}, and will forget the last accepted rewards "
            "if its machine goes down. Set it to always."
        )
    if "role" not in found and replicas is None:
        faults.append("does not answer INFO, so its replicas cannot be counted. Set ARMWISE_REDIS_REPLICAS.")
    return [f"Redis at {shard.endpoint} {fault}" for fault in faults]
