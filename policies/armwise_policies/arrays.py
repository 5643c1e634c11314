"""Names for the array types that columns come in."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Objects = NDArray[np.object_]

Scalar = TypeVar("Scalar", bound=np.generic)


def grown(array: NDArray[Scalar], length: int) -> NDArray[Scalar]:
    """The array with at least `length` rows, the new ones zero."""
    if len(array) >= length:
        return array
    return np.concatenate([array, np.zeros((length - len(array), *array.shape[1:]), array.dtype)])


def objects(values: list[Any]) -> Objects:
    """A column of Python objects, which NumPy does not look into."""
    return np.fromiter(values, object, len(values))
