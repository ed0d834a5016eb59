"""Names for the array types that cross module boundaries, and the one way that vectors are normalised."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]


def normalized(vectors: Floats) -> Floats:
    """Each vector at length 1, in float64. A row of zeros stays zeros."""
    vectors = np.asarray(vectors, np.float64)
    return vectors / (np.sqrt(np.vecdot(vectors, vectors))[..., None] + 1e-300)


def read_only(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Views that can't be written to, as a version's arrays are. One compiled kernel then serves both."""
    views = {name: array.view() for name, array in arrays.items()}
    for view in views.values():
        view.flags.writeable = False
    return views
