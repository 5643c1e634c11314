"""One experiment's part of the store."""

from armwise.store.catalog import Catalogs
from armwise.store.connection.link import Link
from armwise.store.connection.shard import Shard
from armwise.store.keys import Keys
from armwise.store.log import Log
from armwise.store.marks import Marks
from armwise.store.users import Users


class Shelf:
    def __init__(self, link: Link, name: str) -> None:
        self.name, self.link, self.keys = name, link, Keys(name)
        self.log = Log(link, self.keys)
        self.marks = Marks(link, self.keys)
        self.users = Users(link, self.keys)
        self.catalogs = Catalogs(link, self.keys)

    @property
    def shard(self) -> Shard | None:
        """The primary that holds it, if that is known."""
        return self.link.shard_of(self.keys.meta)
