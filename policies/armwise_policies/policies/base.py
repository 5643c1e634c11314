"""The contract of a policy."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from armwise_policies.analysis.results import StateResult
from armwise_policies.fields import Options
from armwise_policies.knowledge import Knowledge
from armwise_policies.rules import Rules
from armwise_policies.snapshot import Snapshot


class Policy(Options):
    """A rule for choosing. Its fields are its options; it keeps nothing, and reads the models."""

    kind: str

    uses_context: ClassVar[bool] = False
    journey: ClassVar[bool] = False

    @abstractmethod
    def snapshot(self, knowledge: Knowledge, rules: Rules, rng: np.random.Generator) -> Snapshot:
        """Freeze what is known now into something that decides quickly."""

    def prepare(self, knowledge: Knowledge, rules: Rules) -> None:
        """Ask for any model beyond `Rates`, so that it folds from now on."""

    def check(self, rules: Rules) -> None:
        """Raise ValueError, naming the field and the fix, if the policy cannot work under these rules."""

    @property
    def gives_every_arm_a_chance(self) -> bool:
        """Whether its decisions can support lifts and a verdict."""
        return False

    def states(self, knowledge: Knowledge, rules: Rules) -> list[StateResult] | None:
        """For a journey: each state's best arm and value."""
        return None
