"""Every policy, told apart by its `kind`. Each family's package lists its own."""

from typing import TYPE_CHECKING, Annotated, Any, Union

from pydantic import BeforeValidator, Field

from armwise_policies.policies import bandits, contextual, journeys
from armwise_policies.policies.base import Policy

POLICIES: dict[str, type[Policy]] = {
    policy.model_fields["kind"].default: policy
    for policy in (*bandits.POLICIES, *contextual.POLICIES, *journeys.POLICIES)
}


def _thompson_unless_named(given: Any) -> Any:
    return {**given, "kind": given.get("kind") or "thompson"} if isinstance(given, dict) else given


if TYPE_CHECKING:
    AnyPolicy = Policy
else:
    AnyPolicy = Annotated[
        Union[*POLICIES.values()], Field(discriminator="kind"), BeforeValidator(_thompson_unless_named)
    ]
