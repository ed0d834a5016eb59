"""The rows that may answer a search."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Array, Ints
from wordkin.search.ranking import Ranked

_FEW_ALLOWED = 64  # under one row in this many, reading those rows in full beats a scan
_NONE_DENIED = np.zeros(0, bool)


class RowFilter(NamedTuple):
    """Those before `stop` that are in `allow`, if it is given, and are neither in `deny` nor `ruled_out`."""

    stop: int
    allow: Ints | None = None  # sorted
    deny: Ints | None = None
    ruled_out: Array | None = None  # a boolean for each row

    @classmethod
    def from_mask(cls, ruled_out: Array) -> "RowFilter":
        """In the form that is quickest to search with."""
        size = len(ruled_out)
        if (size - np.count_nonzero(ruled_out)) * _FEW_ALLOWED < size:
            return cls(size, allow=np.flatnonzero(~ruled_out))
        return cls(size, ruled_out=ruled_out)

    @property
    def allows_few(self) -> bool:
        return self.allow is not None and len(self.allow) * _FEW_ALLOWED < self.stop

    def within(self, other: "RowFilter") -> "RowFilter":
        """The rows that pass this and `other`, which comes from `from_mask` and may cover more rows."""
        if other.allow is None:
            return self._replace(ruled_out=other.ruled_out)
        both = other.allow if self.allow is None else np.intersect1d(self.allow, other.allow, assume_unique=True)
        return self._replace(allow=both[: both.searchsorted(self.stop)])

    def without(self, is_out: Array) -> "RowFilter":
        """`is_out` has a boolean for each row."""
        return self._replace(ruled_out=is_out if self.ruled_out is None else is_out | self.ruled_out[: len(is_out)])

    def before(self, stop: int) -> "RowFilter":
        return RowFilter(min(stop, self.stop), self.allow, self.deny, self.ruled_out)

    def part(self, start: int, stop: int) -> "RowFilter":
        """For the rows `start:stop`, numbered from 0."""
        allow, deny = (None if rows is None else rows[slice(*rows.searchsorted([start, stop]))] for rows in self[1:3])
        return RowFilter(
            stop=max(0, min(self.stop, stop) - start),
            allow=allow if allow is None or not start else allow - start,
            deny=deny if deny is None or not start else deny - start,
            ruled_out=None if self.ruled_out is None else self.ruled_out[start:stop],
        )

    def denied(self, size: int) -> Array:
        """For each of `size` rows, whether it is out for any cause but `stop`. Empty where there is none."""
        if self.allow is None and self.deny is None:
            return _NONE_DENIED if self.ruled_out is None else self.ruled_out[:size]
        denied = np.full(size, self.allow is not None)
        for rows, verdict in ((self.allow, False), (self.deny, True)):
            if rows is not None:
                denied[rows] = verdict
        if self.ruled_out is not None:
            denied[: self.stop] |= self.ruled_out[: self.stop]
        return denied

    def passing(self) -> Ints:
        rows = np.arange(self.stop) if self.allow is None else self.allow[: self.allow.searchsorted(self.stop)]
        rows = rows if self.ruled_out is None else rows[~self.ruled_out[rows]]
        return rows if self.deny is None else np.setdiff1d(rows, self.deny, assume_unique=True)


def lifting(
    run: Callable[[Sequence[int] | slice, RowFilter], list[Ranked]], narrow: RowFilter | None, wide: RowFilter, k: int
) -> list[Ranked]:
    """Each query's answer among the `narrow` rows, or the `wide` where those can't fill `k`. `run` answers some queries."""
    found = run(slice(None), narrow or wide)
    if narrow and (short := [at for at, (rows, _) in enumerate(found) if len(rows) < k]):
        for at, ranked in zip(short, run(short, wide), strict=True):
            found[at] = ranked
    return found
