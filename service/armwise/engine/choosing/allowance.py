"""How long /choose may wait for a Redis that answers, but slowly."""

from armwise.store.shelf import Shelf

_SECONDS = 0.19


class Allowance:
    """Counts only time spent waiting on Redis, so a worker that is merely busy never uses it up.

    A request may have come at any moment of the write before its own, so that one is counted too.
    """

    def __init__(self, shelf: Shelf) -> None:
        self._link, self._key = shelf.link, shelf.keys.meta
        self._since = self._write_began = 0.0

    def begin_write(self, *, queued: bool) -> None:
        now, _ = self._link.delays(self._key)
        self._since, self._write_began = self._write_began if queued else now, now

    @property
    def left(self) -> float:
        so_far, _ = self._link.delays(self._key)
        return _SECONDS - (so_far - self._since)

    @property
    def used_up(self) -> bool:
        """Whether one more call would take it past the limit."""
        _, ahead = self._link.delays(self._key)
        return ahead > self.left
