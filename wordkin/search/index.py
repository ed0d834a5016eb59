"""Exact search over one version's rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.cores import cores, in_parallel
from wordkin.search.codes import BLOCK, unit
from wordkin.search.ranking import Ranked, best, contenders

_SMALL = 1 << 16  # numbers; NumPy reads fewer than these as quickly as the scan does
_LARGEST_K = 1000  # of the scan, which keeps its best rows by insertion
_SHARED_WORK = 1 << 28  # numbers read; less is not worth waking another thread for
_BATCH = 256  # queries that share one pass over the codes
_CACHED = 1 << 21  # numbers that stay in cache from one term to the next
_NONE_DENIED = np.zeros(0, bool)


class Among(NamedTuple):
    """The rows that may answer: those before `stop`, in `allow` if it is given, and not in `deny`."""

    stop: int
    allow: Ints | None = None  # sorted
    deny: Ints | None = None


class Index:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.vectors, self.scales = arrays["vectors"], arrays["search.scales"]
        self._arrays = arrays
        self._searched = False

    def units(self, rows: Ints | Sequence[int] | slice) -> Floats:
        """In float64."""
        return self.vectors[rows] * self.scales[rows, None]

    def warm(self) -> None:
        """Loads the scan now, and not at the second search."""
        self._searched = True
        self.nearest(self.units([0]), 1, np.zeros((1, 0), int), Among(len(self.vectors)))

    def nearest(self, queries: Floats, k: int, skip: Ints, among: Among) -> list[Ranked]:
        """For each unit query, the `k` rows of highest cosine, leaving out that query's row of `skip`."""
        k = max(1, min(k, among.stop))
        # Loading the scan takes longer than one plain search, so a process that asks once never does.
        once, self._searched = len(queries) == 1 and not self._searched, True
        few = among.allow is not None and len(among.allow) * 64 < among.stop
        if once or few or self.vectors.size < _SMALL or not k <= min(_LARGEST_K, among.stop):
            return [self.rank(query[None], _cosine, k, own, among) for query, own in zip(queries, skip, strict=True)]
        rows, scores = self._scan(queries, k, skip, among)
        if -1 not in rows[:, -1].tolist():
            return list(zip(rows, scores, strict=True))
        return [(found[found >= 0], score[found >= 0]) for found, score in zip(rows, scores, strict=True)]

    def analogies(self, rows: Ints, k: int, among: Among) -> list[Ranked]:
        """`rows` is [questions, 3]: a is to b as c is to what?"""
        a, b, c = self.units(rows.T)
        return self.nearest(unit(b - a + c), k, rows, among)

    def rank(self, terms: Floats, score: Callable[[Floats, float], Floats], k: int, skip: Ints, among: Among) -> Ranked:
        """By any score of a row's cosines with `terms`: bounded in float32 for every row, then exact for a few.

        `score(cosines, error)` takes [terms, rows]. With each cosine off by up to `abs(error)`, it gives the most that
        the score can be, or for a negative `error` the least.
        """
        rows = np.arange(among.stop) if among.allow is None else among.allow[among.allow < among.stop]
        where = slice(among.stop) if among.allow is None else rows
        cosines, vectors = np.empty((len(terms), len(rows)), np.float32), self.vectors[where]
        size = len(rows) if len(terms) == 1 else _CACHED // vectors.shape[1]
        for start in range(0, len(rows), max(size, 1)):  # BLAS is slow at so thin a product, so a term at a time
            for term, line in zip(terms.astype(np.float32), cosines, strict=True):
                np.dot(vectors[start : start + size], term, out=line[start : start + size])
        cosines *= self.scales[where].astype(np.float32)
        error = (self.vectors.shape[1] + 8) * 2.0**-24
        floors, ceilings = score(cosines, -error), score(cosines, error)
        out = skip if among.deny is None else np.concatenate([skip, among.deny])
        out = out[(out >= 0) & (out < among.stop)] if among.allow is None else np.isin(rows, out)
        floors[out] = ceilings[out] = -np.inf
        rows = rows[contenders(floors, ceilings, k)]
        exact = np.einsum("td,rd->tr", terms, self.vectors[rows], dtype=np.float64) * self.scales[rows]
        return best(rows, score(exact, 0), k)

    @cached_property
    def _scanner(self) -> Callable[..., Ranked]:
        from functools import partial

        from wordkin.search.scan import scan

        centre, codes, bounds = (self._arrays[f"search.{name}"] for name in ("centre", "codes", "bounds"))
        return partial(scan, self.vectors, self.scales, centre, codes, bounds, float(bounds[:, 1].max()))

    def _scan(self, queries: Floats, k: int, skip: Ints, among: Among) -> Ranked:
        scan, denied, stop = self._scanner, _NONE_DENIED, among.stop
        if among.allow is not None or among.deny is not None:
            denied = np.full(len(self.vectors), among.allow is not None)
            for rows, verdict in ((among.allow, False), (among.deny, True)):
                if rows is not None:
                    denied[rows] = verdict
        if queries.size * stop < _SHARED_WORK and len(queries) <= _BATCH:
            return scan(queries, skip, denied, 0, stop, k)
        if len(queries) >= 8 * cores():
            size = min(_BATCH, -(-len(queries) // (8 * cores())) * 8)
            batches = (slice(at, at + size) for at in range(0, len(queries), size))
            parts = in_parallel(lambda batch: scan(queries[batch], skip[batch], denied, 0, stop, k), batches)
            return np.concatenate([rows for rows, _ in parts]), np.concatenate([scores for _, scores in parts])
        size = -(-stop // (BLOCK * cores())) * BLOCK
        parts = in_parallel(lambda at: scan(queries, skip, denied, at, min(at + size, stop), k), range(0, stop, size))
        rows, scores = (np.concatenate(side, axis=1) for side in zip(*parts, strict=True))
        order = np.lexsort((rows, -scores))[:, :k]
        return np.take_along_axis(rows, order, 1), np.take_along_axis(scores, order, 1)


def _cosine(cosines: Floats, error: float) -> Floats:
    return cosines[0] + error
