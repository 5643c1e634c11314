"""Every key that armwise writes. None has a TTL, and one experiment's keys share a Cluster slot.

armwise:{@}:store               hash    the storage format, and an id that tells one store from another
armwise:{@}:experiments         set     their names
armwise:replicas[:{N}]          hash    how many replicas a reward must reach; see connection/durability.py
armwise:{name}:meta             hash    settings, pin, clock, cursors and lease; see lua/prelude.lua
armwise:{name}:history          list    every revision of the settings
armwise:{name}:log              stream  blocks of decisions and of rewards; see entries.py
armwise:{name}:state            string  all that has been folded from the log
armwise:{name}:writers          hash    writer -> how many decisions of its own the log has had
armwise:{name}:catalog:W        list    what writer W's codes for arms, offers and states stand for
armwise:{name}:marks:W:C        hash    the rewards of W's C-th run of 64 decisions; see marks.py
armwise:{name}:companions       zset    those catalogs and marks, by the last entry that needs them
armwise:{name}:users:B          hash    bucket B of a sticky experiment's users; see users.py
"""

STORE = "armwise:{@}:store"
EXPERIMENTS = "armwise:{@}:experiments"


class Keys:
    def __init__(self, name: str) -> None:
        self.name = name
        self._prefix = prefix = f"armwise:{{{name}}}:"
        self.meta = prefix + "meta"
        self.history = prefix + "history"
        self.log = prefix + "log"
        self.state = prefix + "state"
        self.writers = prefix + "writers"
        self.companions = prefix + "companions"

    def catalog(self, writer: int) -> str:
        return f"{self._prefix}catalog:{writer}"

    def marks(self, writer: int, run: int) -> str:
        return f"{self._prefix}marks:{writer}:{run}"

    def users(self, bucket: int) -> str:
        return f"{self._prefix}users:{bucket}"
