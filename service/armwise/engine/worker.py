"""What all experiments in one process share."""

from dataclasses import dataclass, field

import numpy as np

from armwise.config import Config
from armwise.engine.learning.pacer import Pacer
from armwise.metrics import Metrics
from armwise.store.connection.link import Link


@dataclass
class Worker:
    config: Config
    link: Link
    metrics: Metrics
    rng: np.random.Generator
    pacer: Pacer = field(default_factory=Pacer)
    store_identity: str | None = None
    """None until the store has been reached."""
