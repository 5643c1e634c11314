"""Every compared arm's chance in a decision, at one byte an arm.

A contrast between two arms is weighted by both of their chances. Any weight that is fixed before the draw
leaves it unbiased, so chances may be rounded, here to within 5%, which keeps the log small.
"""

import numpy as np
from numpy.typing import NDArray

from armwise_policies.arrays import Floats

_STEPS_PER_HALVING = 8
_CHANCES = np.concatenate([[0.0], 2.0 ** (-np.arange(255) / _STEPS_PER_HALVING)])


def pack_chances(probabilities: Floats) -> NDArray[np.uint8]:
    steps = np.rint(-_STEPS_PER_HALVING * np.log2(np.maximum(probabilities, _CHANCES[-1])))
    return np.where(probabilities > 0, steps + 1, 0).astype(np.uint8)


def unpack_chances(packed: NDArray[np.uint8]) -> Floats:
    return _CHANCES[packed]
