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

    def completed(self, usual_controls: Iterable[str | None] = ()) -> "Settings":
        """With the window and the control spelt out: by default, the first of these that is listed."""
        listed = {arm.id for arm in self.listed}
        control = self.control or next((each for each in usual_controls if each in listed), self.control_id)
        reward = self.reward.model_copy(update={"window_seconds": self.window})
        return self.model_copy(update={"control": control, "reward": reward})

    @property
    def meaning(self) -> dict[str, str | bool]:
        """The fields that say what stored data mean, and so cannot change once there are any."""
        kinds = {f"metrics.{name}.kind": metric.kind for name, metric in self.metrics.items()}
        return {"reward.kind": self.reward.kind, "sticky": self.sticky, **kinds}
