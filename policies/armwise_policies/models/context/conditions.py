"""Arm features that change, such as a price: the conditions under which an arm is shown.

An arm's own weights stand for all that is constant about it. So a feature that has been seen to change
becomes a term of each decision, beside the reader's, with an effect that is partly common to all arms.
"""

from dataclasses import replace

import numpy as np

from armwise_policies.arm_table import ArmTable
from armwise_policies.arms import Arm
from armwise_policies.arrays import objects
from armwise_policies.events import Decisions
from armwise_policies.fields import Features


def conditions(arm: Arm, table: ArmTable, time: float = np.inf) -> Features:
    """Those that were known to change by this time, so that a decision and its late reward have the same."""
    features = table.describe(arm).features or {}
    return {
        f"\0{name}": features[name]  # Apart from any feature of the reader with that name.
        for name, since in table.changing.items()
        if since < time and name in features
    }


def with_conditions(decisions: Decisions, table: ArmTable) -> Decisions:
    """With each one's conditions added to its context."""
    if not table.changing:
        return decisions
    contexts = [None] * len(decisions.arm) if decisions.context is None else decisions.context.tolist()
    rows = zip(contexts, decisions.arm.tolist(), decisions.time.tolist(), strict=True)
    joined = [(context or {}) | conditions(decisions.arms[arm], table, time) for context, arm, time in rows]
    return replace(decisions, context=objects(joined))
