"""Everything that one worker does for one experiment."""

from collections.abc import Callable

from armwise.engine.choosing.chooser import Chooser
from armwise.engine.learning.learner import Learner
from armwise.engine.rewarding.rewarder import Rewarder
from armwise.engine.worker import Worker
from armwise.store.shelf import Shelf


class Desk:
    def __init__(self, worker: Worker, name: str, on_gone: Callable[["Desk"], object]) -> None:
        self.name = name
        self.shelf = Shelf(worker.link, name)
        self.learner = Learner(worker, self.shelf, lambda: on_gone(self))
        self.chooser = Chooser(worker, self.shelf, self.learner)
        self.rewarder = Rewarder(worker, self.shelf, self.learner)


class Desks(dict[str, Desk]):
    """By name. A desk opens when it is first asked for, and goes if its experiment turns out not to exist."""

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker

    def __missing__(self, name: str) -> Desk:
        desk = self[name] = Desk(self._worker, name, self._remove)
        return desk

    def _remove(self, desk: Desk) -> None:
        if self.get(desk.name) is desk:
            del self[desk.name]
