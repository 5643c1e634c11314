"""Which snapshot serves an experiment's goal."""

import numpy as np

from armwise_policies.knowledge import Knowledge
from armwise_policies.settings import Settings
from armwise_policies.snapshot import Snapshot


def snapshot_for_goal(knowledge: Knowledge, settings: Settings, rng: np.random.Generator) -> Snapshot:
    return settings.policy.snapshot(knowledge, settings, rng)
