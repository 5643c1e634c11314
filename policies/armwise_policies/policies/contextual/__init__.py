"""Policies that go by the features of the reader and of the arms."""

from armwise_policies.policies.base import Policy
from armwise_policies.policies.contextual.linucb import LinUcb
from armwise_policies.policies.contextual.thompson import ContextualThompson

POLICIES: tuple[type[Policy], ...] = (ContextualThompson, LinUcb)
