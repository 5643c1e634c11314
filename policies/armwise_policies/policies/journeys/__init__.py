"""Policies for decisions in several steps."""

from armwise_policies.policies.base import Policy

POLICIES: tuple[type[Policy], ...] = ()
