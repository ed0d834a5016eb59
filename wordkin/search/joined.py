"""A version's rows and its new items' rows, searched as one."""

from collections.abc import Callable, Sequence

import numpy as np

from wordkin.arrays import Floats, Ints, read_only
from wordkin.search import codes
from wordkin.search.index import Index
from wordkin.search.ranking import Ranked, best
from wordkin.search.row_filter import RowFilter


class JoinedIndex(Index):
    """The rows of `vectors` are numbered from `start`, and those before it are `first`'s, which is not copied."""

    def __init__(self, first: Index, vectors: Floats, start: int) -> None:
        self.vectors, self.scales = first.vectors, first.scales
        self._first, self._second = first, Index(read_only({"vectors": vectors} | codes.build(vectors)))
        self._start, self.size = start, start + len(vectors)

    def unit_vectors(self, rows: Ints | Sequence[int] | slice) -> Floats:
        rows = np.arange(self.size)[rows] if isinstance(rows, slice) else np.asarray(rows)
        units, is_new = self._first.unit_vectors(rows % self._start), rows >= self._start
        units[is_new] = self._second.unit_vectors(rows[is_new] - self._start)
        return units

    def warm(self) -> None:
        self._first.warm()

    def nearest(self, queries: Floats, k: int, skip: Ints, row_filter: RowFilter) -> list[Ranked]:
        found = [index.nearest(queries, k, skip - start, part) for index, start, part in self._parts(row_filter)]
        return [self._merged(both, k) for both in zip(*found, strict=True)]

    def nearest_rows(self, queries: Floats, k: int, skip: Ints, row_filter: RowFilter) -> Ints:
        """Up to `k` from each of the two, side by side and not merged."""
        tables = [
            (index.nearest_rows(queries, k, skip - start, part), start)
            for index, start, part in self._parts(row_filter)
        ]
        return np.hstack([np.where(table < 0, -1, table + start) for table, start in tables])

    def rank(
        self, terms: Floats, score: Callable[[Floats], Floats], k: int, skip: Ints, row_filter: RowFilter
    ) -> Ranked:
        return self._merged(
            [index.rank(terms, score, k, skip - start, part) for index, start, part in self._parts(row_filter)], k
        )

    def _parts(self, row_filter: RowFilter) -> list[tuple[Index, int, RowFilter]]:
        start = self._start
        parts = [(self._first, 0, row_filter.part(0, start)), (self._second, start, row_filter.part(start, self.size))]
        return parts if row_filter.stop > start else parts[:1]

    def _merged(self, found: Sequence[Ranked], k: int) -> Ranked:
        rows = np.concatenate([rows + at * self._start for at, (rows, _) in enumerate(found)])
        return best(rows, np.concatenate([scores for _, scores in found]), k)
