"""Policies that go by each arm's rate alone."""

from armwise_policies.policies.bandits.thompson import Thompson
from armwise_policies.policies.base import Policy

POLICIES: tuple[type[Policy], ...] = (Thompson,)
