"""Exact search over one version's rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from wordkin.arrays import Array, Floats, Ints, read_only
from wordkin.search import codes
from wordkin.search.codes import BLOCK
from wordkin.search.ranking import GRAIN, Ranked, best, contenders, dots, without_empty_places
from wordkin.search.row_filter import RowFilter
from wordkin.system.cores import check_stop, cores, in_parallel

_SMALL = 1 << 16  # numbers; NumPy reads fewer than these as quickly as the scan does
_LARGEST_K = 1000  # of the scan, which keeps its best rows by insertion
_SHARED_WORK = 1 << 28  # numbers read; less is not worth waking another thread for
_BATCH = 256  # queries that share one pass over the codes
_LIKELY = 100  # further rows that set the bar, where ceilings come from the codes and are loose
MANY_QUERIES = 32  # are quicker on the scan however small the model
_IN_ORDER = np.frombuffer(b"", np.int32)  # read-only, as a stored array is, so that one compiled scan serves both


class Index:
    """`JoinedIndex` searches two of these as one, and `approximate.ApproximateIndex` changes how one scans."""

    def __init__(self, arrays: Mapping[str, Array], bias: Floats | None = None) -> None:
        """A `bias` is added to each row's score in `nearest`, whose queries may then be shorter than 1."""
        self._bias = np.zeros(0) if bias is None else bias
        self.vectors, self.scales = arrays["vectors"], arrays["search.scales"]
        self._arrays, self.size = arrays, len(self.vectors)
        self._searched = False

    @classmethod
    def of(cls, vectors: Floats) -> "Index":
        """For vectors that have no codes yet."""
        return cls(read_only({"vectors": vectors} | codes.build(vectors)))

    def unit_vectors(self, rows: Ints | Sequence[int] | slice) -> Floats:
        """In float64."""
        return self.vectors[rows] * self.scales[rows, None]

    def warm(self) -> None:
        """Loads the scan now, and not at the second search."""
        self._searched = True
        self.nearest(self.unit_vectors([0]), 1, np.zeros((1, 0), int), RowFilter(len(self.vectors)))
        if not len(self._bias):
            self.rank(self.unit_vectors([0, 0]), _cosine, 1, np.zeros(0, int), RowFilter(1))

    def nearest(self, queries: Floats, k: int, skip: Ints, row_filter: RowFilter) -> list[Ranked]:
        """For each unit query, the `k` rows of highest cosine, leaving out that query's row of `skip`."""
        k = max(1, min(k, row_filter.stop))
        if self._suits_scan(len(queries), k, row_filter):
            return without_empty_places(*self._scan(queries, k, skip, row_filter))
        return self._one_by_one(queries, k, skip, row_filter)

    def nearest_rows(self, queries: Floats, k: int, skip: Ints, row_filter: RowFilter) -> Ints:
        """The same as one table, [queries, k], with -1 in the places that are left over."""
        if self._suits_scan(len(queries), k, row_filter):
            return self._scan(queries, k, skip, row_filter)[0]
        table = np.full((len(queries), k), -1)
        for places, (rows, _) in zip(table, self._one_by_one(queries, k, skip, row_filter), strict=True):
            places[: len(rows)] = rows
        return table

    def _suits_scan(self, queries: int, k: int, row_filter: RowFilter) -> bool:
        return not row_filter.allows_few and k <= min(_LARGEST_K, row_filter.stop) and self._use_codes(queries)

    def _one_by_one(self, queries: Floats, k: int, skip: Ints, row_filter: RowFilter) -> list[Ranked]:
        return [self.rank(query[None], _cosine, k, own, row_filter) for query, own in zip(queries, skip, strict=True)]

    def rank(
        self, terms: Floats, score: Callable[[Floats], Floats], k: int, skip: Ints, row_filter: RowFilter
    ) -> Ranked:
        """By any score that rises with each of a row's cosines with `terms`. It takes [terms, rows].

        Every row gets a cheap ceiling, and only those whose ceiling reaches a sure score get a closer look.
        """
        check_stop()
        rows = (
            np.arange(row_filter.stop)
            if row_filter.allow is None
            else row_filter.allow[: row_filter.allow.searchsorted(row_filter.stop)]
        )
        coded = row_filter.allow is None and len(terms) > 1 and self._use_codes(1)
        where = slice(row_filter.stop) if row_filter.allow is None else rows
        ceilings = score(self._coded_ceilings(terms, row_filter.stop) if coded else self._ceilings(terms, where))
        if len(self._bias):
            ceilings = ceilings + self._bias[where]
        if row_filter.ruled_out is not None:
            ceilings[row_filter.ruled_out[where]] = -np.inf
        out = skip if row_filter.deny is None else np.concatenate([skip, row_filter.deny])
        places = rows.searchsorted(out)
        ceilings[places[rows.searchsorted(out, "right") > places]] = -np.inf

        def best_of(chosen: Ints) -> Ranked:
            products = np.einsum("td,rd->tr", terms, self.vectors.take(chosen, 0).astype(np.float64))
            scores = score(products * self.scales[chosen])
            return best(chosen, scores + self._bias[chosen] if len(self._bias) else scores, k)

        likely = rows[contenders(ceilings, k + coded * _LIKELY)]
        found = best_of(likely)
        if len(likely) < k or len(rest := rows[ceilings >= float(found[1][-1]) - GRAIN]) <= len(likely):
            return found
        return self.rank(terms, score, k, skip, RowFilter(row_filter.stop, rest)) if coded else best_of(rest)

    def _use_codes(self, queries: int) -> bool:
        """Loading the scan takes longer than one plain search, so a process that asks once never does."""
        once, self._searched = queries == 1 and not self._searched, True
        return not once and (self.vectors.size >= _SMALL or queries >= MANY_QUERIES)

    def _ceilings(self, terms: Floats, where: slice | Ints) -> Floats:
        vectors = self.vectors[where] if isinstance(where, slice) else self.vectors.take(where, 0)
        return dots(vectors, terms) * self.scales[where].astype(np.float32) + (vectors.shape[1] + 8) * 2.0**-24

    def _coded_ceilings(self, terms: Floats, stop: int) -> Floats:
        from wordkin.search.scan import all_ceilings  # noqa: PLC0415 (Numba, 180 ms)

        return all_ceilings(*self._codes, terms, stop)[:, :stop]

    @cached_property
    def _codes(self) -> tuple[Floats, Array, Floats, float]:
        centre, packed, bounds = (self._arrays[f"search.{name}"] for name in ("centre", "codes", "bounds"))
        reach = 2 + float(bounds[:, 1].max())
        if len(self._bias):
            bounds = bounds.copy()
            bounds[:, 1] += np.pad(self._bias, (0, -len(self._bias) % BLOCK)).reshape(-1, BLOCK)
            bounds.flags.writeable = False  # as a stored array is, so that one compiled scan serves both
        return centre, packed, bounds, reach

    @cached_property
    def _kernel(self) -> Callable[..., Ranked]:
        from wordkin.search.scan import scan  # noqa: PLC0415 (Numba, 180 ms)

        return partial(scan, self.vectors, self.scales, self._bias)

    def _scan(self, queries: Floats, k: int, skip: Ints, row_filter: RowFilter) -> Ranked:
        check_stop()
        return self._scan_all(queries, k, skip, row_filter.denied(self.size), row_filter.stop)

    def _scan_all(self, queries: Floats, k: int, skip: Ints, denied: Array, stop: int) -> Ranked:
        def scan(some: Floats, own: Ints, start: int, end: int) -> Ranked:
            return self._kernel(*self._codes, some, own, denied, _IN_ORDER, np.array([[start, end]]), stop, k)

        if queries.size * stop < _SHARED_WORK and len(queries) <= _BATCH:
            return scan(queries, skip, 0, stop)
        if len(queries) >= 8 * cores():
            size = min(_BATCH, -(-len(queries) // (8 * cores())) * 8)
            batches = (slice(at, at + size) for at in range(0, len(queries), size))
            return stacked(in_parallel(lambda batch: scan(queries[batch], skip[batch], 0, stop), batches))
        size = -(-stop // (BLOCK * cores())) * BLOCK
        parts = in_parallel(lambda at: scan(queries, skip, at, min(at + size, stop)), range(0, stop, size))
        return merged(parts, k)


class JoinedIndex:
    """Two sets of rows, searched as one. Those of `second` are numbered from `start`, and those before are `first`'s."""

    def __init__(self, first: "Index | JoinedIndex", second: Index, start: int) -> None:
        self._first, self._second, self._start, self.size = first, second, start, start + second.size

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

    def _parts(self, row_filter: RowFilter) -> list[tuple["Index | JoinedIndex", int, RowFilter]]:
        start = self._start
        parts = [(self._first, 0, row_filter.part(0, start)), (self._second, start, row_filter.part(start, self.size))]
        return parts if row_filter.stop > start else parts[:1]

    def _merged(self, found: Sequence[Ranked], k: int) -> Ranked:
        rows = np.concatenate([rows + at * self._start for at, (rows, _) in enumerate(found)])
        return best(rows, np.concatenate([scores for _, scores in found]), k)


def merged(parts: list[Ranked], k: int) -> Ranked:
    """The best of what scans of different rows found for the same queries."""
    rows, scores = (np.concatenate(side, axis=1) for side in zip(*parts, strict=True))
    order = np.lexsort((rows, -scores))[:, :k]
    return np.take_along_axis(rows, order, 1), np.take_along_axis(scores, order, 1)


def stacked(parts: list[Ranked]) -> Ranked:
    return np.concatenate([rows for rows, _ in parts]), np.concatenate([scores for _, scores in parts])


def _cosine(cosines: Floats) -> Floats:
    return cosines[0]
