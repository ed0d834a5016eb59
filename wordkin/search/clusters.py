"""The approximate index: the rows' codes again, sorted into clusters, so that a search can scan only the nearest few.

Within those it is the exact scan, but for allowing each estimate its likely error and not its worst. Every score is exact.
"""

from collections.abc import Mapping

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.search.codes import BLOCK

_PROBE_GROWTH = 0.65  # 0.5 would do for a random filter, but a real one empties whole clusters


def likely_share(dim: int) -> float:
    """Of an error's length, that may lie along a query: two standard deviations, for a random direction."""
    return min(1, 2 / dim**0.5)


class Clusters:
    def __init__(self, arrays: Mapping[str, Array], probes: int) -> None:
        """`probes` is how many clusters give the recall that was measured, for a top 10 with no filter."""
        self.centres, self.probes = arrays["centres"], probes
        self.codes, self.bounds = arrays["codes"], arrays["bounds"]
        self.rows = arrays["rows"]  # of each place in the codes, or -1 where a cluster's last block is padded
        self._starts = arrays["starts"] * BLOCK

    def probes_for(self, k: int, share: float) -> int | None:
        """Where only a `share` of the rows may answer, the best lie as far off as more results would.

        None where that takes so many clusters that the exact search is as quick.
        """
        probes = int(np.ceil(self.probes * max(1, k / 10 / max(share, 1e-9)) ** _PROBE_GROWTH))
        return probes if probes <= len(self.centres) // 2 else None

    def ranges(self, query: Floats, probes: int) -> Ints:
        """[probes, 2]: the places of the nearest clusters, the nearest first, so that the scan's bar rises early."""
        distances = -np.vecdot(self.centres, query.astype(np.float32))
        nearest = np.argpartition(distances, probes - 1)[:probes]
        nearest = nearest[distances[nearest].argsort()]
        return np.stack([self._starts[nearest], self._starts[nearest + 1]], 1)
