"""Policies that go by the features of the reader and of the arms."""

from armwise_policies.policies.base import Policy

POLICIES: tuple[type[Policy], ...] = ()
