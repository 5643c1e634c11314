"""Robbins' (1970) normal mixture boundary, which a sum stays within however often one looks at it."""

import numpy as np

from armwise_policies.arrays import Floats

_MIXTURE = 20.0
"""Robbins' ρ, in conversions: the boundary is tuned to lifts of about 1/√ρ and is little worse for others."""


def critical_square(information: Floats, alpha: float) -> Floats:
    """z² such that a standardised sum stays within ±z for ever, with probability 1 − alpha."""
    return (1 + _MIXTURE / information) * (np.log1p(information / _MIXTURE) - 2 * np.log(alpha))
