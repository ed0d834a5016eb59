"""Which words may answer a search, and how many."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Ints
from wordkin.errors import BadInput, Conflict
from wordkin.search.clusters import Clusters
from wordkin.search.row_filter import RowFilter
from wordkin.version import Version, as_list


class Filters(NamedTuple):
    """They apply before the cut to `k`. A listed word that the version lacks has no effect."""

    allow: Iterable[str] | None = None
    deny: Iterable[str] | None = None
    min_count: int | None = None
    passing: RowFilter | None = None  # the rows that the catalogue lets through
    clusters: Clusters | None = None  # the index, for an approximate search


NO_FILTERS = Filters()


def check_k(k: int) -> None:
    if not isinstance(k, int | np.integer) or k < 1:
        raise BadInput(f"k is a whole number from 1 up, not {k!r}.")


def to_rows(version: Version, filters: Filters) -> RowFilter:
    allow, deny, min_count, passing, clusters = filters
    stop = version.index.size
    if min_count is not None and version.counts is None:
        raise Conflict(f"{version.ref} was imported, so it has no counts for min_count to filter by.")
    if min_count and version.counts is not None:
        stop = bisect_right(version.counts, -min_count, key=lambda count: -int(count))
    rows = RowFilter(stop, _rows(version, allow), _rows(version, deny), clusters=clusters)
    return rows if passing is None else rows.within(passing)


def _rows(version: Version, words: Iterable[str] | None) -> Ints | None:
    if words is None:
        return None
    rows = set(version.lexicon.item_rows(as_list(words)))
    rows.discard(None)
    return np.sort(np.fromiter(rows, int, len(rows)))
