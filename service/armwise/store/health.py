"""What the store says about its own memory and settings."""

from typing import NamedTuple

from armwise.store.link import Link


class Memory(NamedTuple):
    used: int
    limit: int
    """0 if there is none."""

    @property
    def share(self) -> float:
        return self.used / self.limit if self.limit else 0.0


async def memory(link: Link) -> Memory | None:
    info = await link.info("memory")
    return Memory(int(info["used_memory"]), int(info.get("maxmemory", 0))) if "used_memory" in info else None


async def dangers(link: Link) -> list[str]:
    """The server's settings that would evict or forget data."""
    info = await link.info("memory") | await link.info("persistence")
    found = []
    if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
        found.append(
            f"Redis has maxmemory-policy {policy}, and will evict armwise's data. Set it to noeviction."
        )
    if info.get("aof_enabled") == "0":
        found.append(
            "Redis has appendonly no, and will forget accepted rewards when it restarts. Set it to yes."
        )
    return found
