"""Judges a query's cost from its size, before any work is done."""

from operator import length_hint

from wordkin.catalogue.live import Search
from wordkin.version import Version
from wordkin_app.api.bodies import Cost

_QUICK_NUMBERS, _QUICK_SCAN, _QUICK_RESULTS = 1 << 17, 1 << 24, 100  # numbers gathered, numbers scanned, and results
_SMALL = 30  # times what is quick
_FEW_QUERIES = 8  # share one pass, so they are small on a model of any size


def _of_size(size: float) -> Cost:
    """`size` is 1 for the most that is quick."""
    return "quick" if size <= 1 else "small" if size <= _SMALL else "large"


def of_lookups(version: Version, words: int) -> Cost:
    return _of_size(words * max(version.dim, 100) / _QUICK_NUMBERS)


def of_search(search: Search, k: int, queries: int = 1, *, terms: int = 1, is_scan: bool = True) -> Cost:
    """`terms` are the words that the queries give in all. Unless it `is_scan`, it reads a whole matrix."""
    version, listed = search.version, length_hint(search.filters.allow) + length_hint(search.filters.deny)
    scanned = queries * version.matrix.size / _QUICK_SCAN * (1 if is_scan else _SMALL)
    if (clusters := search.filters.clusters) and is_scan and not listed and search.filters.passing is None:
        scanned *= min(1, 2 * clusters.probes / len(clusters.centres))
    results = queries * min(k, len(version)) * (1 + len(search.names) // 10) / _QUICK_RESULTS
    others = (listed * version.dim / _QUICK_NUMBERS, terms / _QUICK_RESULTS, results)
    return _of_size(max(min(scanned, _SMALL) if queries <= _FEW_QUERIES else scanned, *others))
