"""An experiment's whole settings, and which changes to them are allowed."""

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

    @property
    def meaning(self) -> dict[str, str | bool]:
        """The fields that say what stored data mean, and so cannot change once there are any."""
        kinds = {f"metrics.{name}.kind": metric.kind for name, metric in self.metrics.items()}
        return {"reward.kind": self.reward.kind, "sticky": self.sticky, **kinds}
