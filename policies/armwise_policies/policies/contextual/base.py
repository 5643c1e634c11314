"""What the contextual policies share: one model, so a change from one to the other loses nothing."""

from typing import ClassVar

from armwise_policies.knowledge import Knowledge
from armwise_policies.models.context.tastes import Tastes
from armwise_policies.models.rates import Rates
from armwise_policies.policies.base import Policy
from armwise_policies.rules import Rules


class ContextualPolicy(Policy):
    uses_context: ClassVar[bool] = True

    def prepare(self, knowledge: Knowledge, rules: Rules) -> None:
        if not knowledge.has(Tastes):
            knowledge.model(Tastes).start_from(*knowledge.model(Rates).belief(knowledge, rules).summary())
