"""Items that have just the same features. One that has never sold is kept behind its twins that do sell."""

import numpy as np

from wordkin.arrays import Array, Ints

_REALLY_SELLS = 3  # events
_MOST_TWINS = 200  # the best selling; an item that is behind so many is in no list anyway


def signatures(starts: Ints, features: Ints) -> Array:
    """A hash of each item's set of features, or 0 for none. Item `i` has `features[starts[i] : starts[i + 1]]`."""
    mixed = features.astype(np.uint64) + np.uint64(1)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        mixed *= np.uint64(factor)
        mixed ^= mixed >> np.uint64(29)
    return np.diff(np.append(np.uint64(0), np.cumsum(mixed))[starts])


class Twins:
    def __init__(self, signatures: Array, counts: Ints) -> None:
        sellers = np.flatnonzero((counts >= _REALLY_SELLS) & (signatures != 0))
        self._sellers = sellers[np.argsort(signatures[sellers], kind="stable")]
        self._signatures = signatures[self._sellers]

    def of(self, signature: np.uint64) -> Ints:
        """The rows of the items that sell and have these features."""
        start, stop = self._signatures.searchsorted(signature), self._signatures.searchsorted(signature, "right")
        return self._sellers[start : min(stop, start + _MOST_TWINS)]
