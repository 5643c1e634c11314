"""What the models behind the reports have in common."""

from typing import ClassVar

from armwise_policies.arrays import Ints
from armwise_policies.knowledge import Model


class Tally(Model):
    """A model for reports that keeps nothing by row of the arm table."""

    tally: ClassVar[bool] = True

    def forget(self, rows: Ints) -> None:
        return
