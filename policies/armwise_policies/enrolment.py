"""Who takes part in an experiment, and who is held out."""

from hashlib import blake2s
from struct import Struct
from typing import NamedTuple

import numpy as np

from armwise_policies.rules import Rules

_PLACES = Struct(">QQ")


class Enrolment(NamedTuple):
    takes_part: bool
    held_out: bool


def enrol(user_id: str | None, rules: Rules, salt: str, rng: np.random.Generator) -> Enrolment:
    """A user has two fixed places from 0 to 1, so raising either share only adds users to it.

    The salt keeps those places apart from one experiment to the next. A request with no user draws its own.
    """
    if user_id is None:
        return Enrolment(rng.random() < rules.traffic, rng.random() < rules.holdout)
    first, second = _PLACES.unpack_from(blake2s((salt + user_id).encode()).digest())
    return Enrolment(first < rules.traffic * 2**64, second < rules.holdout * 2**64)
