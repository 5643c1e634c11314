"""A pair of a state and an arm as one number, which sorts by state."""

from itertools import repeat

import numpy as np

from armwise_policies.arrays import Ints, Objects
from armwise_policies.fields import MAX_LIVE_ARMS


def pair_keys(state: Ints, row: Ints) -> Ints:
    """Negative if the state or the arm is unknown."""
    return np.where(row < 0, -1, state * MAX_LIVE_ARMS + row)


def state_of(keys: Ints) -> Ints:
    return keys // MAX_LIVE_ARMS


def row_of(keys: Ints) -> Ints:
    return keys % MAX_LIVE_ARMS


def look_up(places: dict[str, int], names: Objects) -> Ints:
    """Each name's place, or -1."""
    return np.fromiter(map(places.get, names.tolist(), repeat(-1)), np.int64, len(names))
