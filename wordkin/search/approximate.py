"""The approximate index: the rows' codes again, sorted into clusters, so that a search can scan only the nearest few.

Within those it is the exact scan, but for allowing each estimate its likely error and not its worst. Every score is exact.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np

from wordkin.arrays import Array, Floats, Ints, normalized, read_only
from wordkin.manifest import IndexFacts
from wordkin.search.codes import BLOCK
from wordkin.search.index import MANY_QUERIES, Index, merged, stacked
from wordkin.search.ranking import Ranked
from wordkin.search.row_filter import RowFilter
from wordkin.system.cores import cores, in_parallel
from wordkin.system.simd import kernel

_CLUSTERS_PER_ROOT, _SAMPLE_PER_CLUSTER, _ROUNDS = 4, 48, 8
_WANTED_RECALL, _K, _QUERIES = 0.965, 10, 1000  # the first leaves room for the sample's error, over 0.95
_BATCH = 1 << 15  # rows
_CLUSTER_WORK = 1 << 23  # numbers read that are worth a thread; clusters are seldom in cache
_PROBE_GROWTH = 0.65  # 0.5 would do for a random filter, but a real one empties whole clusters


def likely_share(dim: int) -> float:
    """Of an error's length, that may lie along a query: two standard deviations, for a random direction."""
    return min(1, 2 / dim**0.5)


class ApproximateIndex(Index):
    def __init__(self, arrays: Mapping[str, Array], clusters: Mapping[str, Array], probes: int) -> None:
        """`probes` is how many clusters give the recall that was measured, for a top 10 with no filter."""
        super().__init__(arrays)
        self._clusters, self._probes = read_only(clusters), probes
        self._centres, self._starts = clusters["centres"], clusters["starts"] * BLOCK
        self.share_scanned = probes / len(self._centres)

    def _suits_scan(self, queries: int, k: int, row_filter: RowFilter) -> bool:
        """However small the model is, and at its first search too."""
        return super()._suits_scan(MANY_QUERIES, k, row_filter)

    def _scan(self, queries: Floats, k: int, skip: Ints, row_filter: RowFilter) -> Ranked:
        denied, stop = row_filter.denied(self.size), row_filter.stop
        # Where only a share of the rows may answer, the best lie as far off as more results would.
        share = (stop - np.count_nonzero(denied[:stop])) / self.size
        probes = int(np.ceil(self._probes * max(1, k / _K / max(share, 1e-9)) ** _PROBE_GROWTH))
        if probes > len(self._centres) // 2:  # the exact search is as quick
            return super()._scan(queries, k, skip, row_filter)
        centre, clusters = self._arrays["search.centre"], self._clusters
        scan = partial(self._kernel, centre, clusters["codes"], clusters["bounds"], likely_share(len(centre)))
        numbers = self.vectors.size * probes // len(self._centres)
        threads = max(1, min(cores() // len(queries), probes, numbers // _CLUSTER_WORK))

        def one(at: int) -> Ranked:
            query, own = queries[at : at + 1], skip[at : at + 1]
            ranges = self._ranges(query[0], probes)
            shares = [ranges[first::threads].copy() for first in range(threads)]
            parts = in_parallel(lambda share: scan(query, own, denied, clusters["rows"], share, stop, k), shares)
            found = merged(parts, k) if threads > 1 else parts[0]
            # A filter may have emptied the nearest clusters.
            return found if found[0][0, -1] >= 0 else self._scan_all(query, k, own, denied, stop)

        return stacked(in_parallel(one, range(len(queries))))

    def _ranges(self, query: Floats, probes: int) -> Ints:
        """[probes, 2]: the places of the nearest clusters, the nearest first, so that the scan's bar rises early."""
        distances = -np.vecdot(self._centres, query.astype(np.float32))
        nearest = np.argpartition(distances, probes - 1)[:probes]
        nearest = nearest[distances[nearest].argsort()]
        return np.stack([self._starts[nearest], self._starts[nearest + 1]], 1)


def build(version: Mapping[str, Array], floor_rows: int | None) -> tuple[dict[str, Array], IndexFacts]:
    """By k-means, from a version's arrays. `floor_rows` is how many of its words pass its floor on counts, if it has one."""
    index, centre, rng = Index(version), version["search.centre"], np.random.default_rng(0)
    count = max(1, min(int(_CLUSTERS_PER_ROOT * index.size**0.5), index.size // (4 * BLOCK)))
    centres = _k_means(index, centre, np.sort(rng.permutation(index.size)[: count * _SAMPLE_PER_CLUSTER]), count)
    homes = _homes(index, centre, np.arange(index.size), centres)
    means = _means(index, np.arange(index.size), homes, count)
    arrays = _sorted_codes(version, homes, count) | {"centres": normalized(means).astype(np.float32)}
    picking, measuring = np.array_split(rng.permutation(index.size)[: 2 * _QUERIES], 2)
    probes = _probes_needed(index, arrays["centres"], homes, picking)
    approximate = ApproximateIndex(version, arrays, probes)

    def recall(stop: int) -> float:
        exact, found = (_nearest(each, measuring, stop) for each in (index, approximate))
        is_found = (exact[:, :, None] == found[:, None]).any(2)[exact >= 0]
        return round(float(is_found.mean()), 4) if is_found.size else 1

    facts = IndexFacts(clusters=count, probes=probes, recall=recall(index.size))
    if floor_rows:
        facts["recall_with_floor"] = recall(floor_rows)
    return arrays, facts


def _k_means(index: Index, centre: Floats, rows: Ints, count: int) -> Floats:
    """On directions from the rows' mean, since a trained model's rows all lean one way."""
    means = index.unit_vectors(rows[:: len(rows) // count][:count]).astype(np.float32)
    for _ in range(_ROUNDS):
        means = _means(index, rows, _homes(index, centre, rows, means), count)
    return means


def _homes(index: Index, centre: Floats, rows: Ints, means: Floats) -> Ints:
    directions = (means - centre).astype(np.float32)
    among = Index.of(directions)
    parts = (normalized(index.unit_vectors(rows[at : at + _BATCH]) - centre) for at in range(0, len(rows), _BATCH))
    return np.concatenate(
        [among.nearest_rows(part, 1, np.zeros((len(part), 0), int), RowFilter(among.size))[:, 0] for part in parts]
    )


def _means(index: Index, rows: Ints, homes: Ints, count: int) -> Floats:
    sums = np.zeros((count, index.vectors.shape[1]))
    _add_units(sums, index.vectors, index.scales, rows, homes)
    return (sums / np.maximum(np.bincount(homes, minlength=count), 1)[:, None]).astype(np.float32)


@kernel
def _add_units(sums: Floats, vectors: Floats, scales: Floats, rows: Ints, homes: Ints) -> None:
    for at, row in enumerate(rows):
        for d in range(vectors.shape[1]):
            sums[homes[at], d] += vectors[row, d] * scales[row]


def _sorted_codes(search: Mapping[str, Array], homes: Ints, count: int) -> dict[str, Array]:
    sizes = np.bincount(homes, minlength=count)
    starts = np.append(0, np.cumsum(-(-sizes // BLOCK)))  # in blocks
    rows = np.full(starts[-1] * BLOCK, -1, np.int32)
    rows[np.arange(len(homes)) + np.repeat(starts[:-1] * BLOCK - (np.cumsum(sizes) - sizes), sizes)] = np.argsort(
        homes, kind="stable"
    )
    arrays = {"rows": rows, "starts": starts}  # a row is -1 where a cluster's last block is padded
    for name, lanes in (("codes", search["search.codes"].view(np.uint32)[..., 0]), ("bounds", search["search.bounds"])):
        arrays[name] = moved = np.empty((starts[-1], lanes.shape[1], BLOCK), lanes.dtype)
        for at in range(0, len(rows), _BATCH):
            part = rows[at : at + _BATCH].clip(0).reshape(-1, BLOCK)
            moved[at // BLOCK : at // BLOCK + len(part)] = lanes[part // BLOCK, :, part % BLOCK].swapaxes(1, 2)
    arrays["bounds"][:, 1] *= likely_share(len(search["search.centre"]))
    return arrays | {"codes": arrays["codes"][..., None].view(np.uint8)}


def _nearest(index: Index, rows: Ints, stop: int) -> Ints:
    if not len(rows):
        return np.zeros((0, _K), int)
    return index.nearest_rows(index.unit_vectors(rows), _K, rows[:, None], RowFilter(stop))


def _probes_needed(index: Index, centres: Floats, homes: Ints, rows: Ints) -> int:
    exact, closeness = _nearest(index, rows, index.size), index.unit_vectors(rows).astype(np.float32) @ centres.T
    ranks = [(near >= near[homes[true[true >= 0]], None]).sum(1) for near, true in zip(closeness, exact, strict=True)]
    return int(np.quantile(np.concatenate([[1], *ranks]), _WANTED_RECALL, method="higher"))
