"""An experiment's whole settings, and which changes to them are allowed."""

from collections.abc import Iterable
from typing import Self

from pydantic import model_validator

from armwise_policies.policies import AnyPolicy
from armwise_policies.policies.bandits.thompson import Thompson
from armwise_policies.rules import Rules


class Settings(Rules):
    policy: AnyPolicy = Thompson()

    @model_validator(mode="after")
    def _policy_fits(self) -> Self:
        if self.sticky and self.policy.journey:
            raise ValueError("sticky: it does not combine with a journey policy; drop one of them")
        self.policy.check(self)
        return self

    def completed(self, previous: "Settings | None") -> "Settings":
        """These settings with the control and the window spelt out. The control outlives a reordering."""
        control = self.control
        if control is None and previous and any(arm.id == previous.control for arm in self.listed):
            control = previous.control
        reward = self.reward.model_copy(update={"window_seconds": self.window})
        return self.model_copy(update={"control": control or self.control_id, "reward": reward})

    def reinterprets(self, history: Iterable["Settings"]) -> str | None:
        """The field, if any, that would make data stored under earlier settings mean something else."""
        for earlier in history:
            if earlier.reward.kind != self.reward.kind:
                return "reward.kind"
            if earlier.sticky != self.sticky:
                return "sticky"
            for name, metric in self.metrics.items():
                if earlier.metrics.get(name, metric).kind != metric.kind:
                    return f"metrics.{name}.kind"
        return None
