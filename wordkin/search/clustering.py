"""Builds the approximate index by k-means, and measures its recall."""

import numpy as np

from wordkin.arrays import Array, Floats, Ints, normalized, read_only
from wordkin.manifest import IndexFacts
from wordkin.search import codes
from wordkin.search.clusters import Clusters, likely_share
from wordkin.search.codes import BLOCK
from wordkin.search.index import Index
from wordkin.search.row_filter import RowFilter
from wordkin.system.simd import kernel

_CLUSTERS_PER_ROOT, _SAMPLE_PER_CLUSTER, _ROUNDS = 4, 48, 8
_WANTED_RECALL, _K, _QUERIES = 0.965, 10, 1000  # the first leaves room for the sample's error, over 0.95
_BATCH = 1 << 15  # rows


def build(index: Index, search: dict[str, Array]) -> tuple[dict[str, Array], IndexFacts]:
    """`search` has the arrays of `codes.build`."""
    rng, count = (
        np.random.default_rng(0),
        max(1, min(int(_CLUSTERS_PER_ROOT * index.size**0.5), index.size // (4 * BLOCK))),
    )
    centre = search["search.centre"]
    centres = _k_means(index, centre, np.sort(rng.permutation(index.size)[: count * _SAMPLE_PER_CLUSTER]), count)
    homes = _homes(index, centre, np.arange(index.size), centres)
    means = _means(index, np.arange(index.size), homes, count)
    arrays = _sorted_codes(search, homes, count) | {"centres": normalized(means).astype(np.float32)}
    picking, measuring = np.array_split(rng.permutation(index.size)[: 2 * _QUERIES], 2)
    probes = _probes_needed(index, arrays["centres"], homes, picking)
    exact, found = (_nearest(index, measuring, clusters) for clusters in (None, Clusters(read_only(arrays), probes)))
    is_found = (exact[:, :, None] == found[:, None]).any(2)[exact >= 0]
    return arrays, IndexFacts(
        clusters=count, probes=probes, recall=round(float(is_found.mean()), 4) if is_found.size else 1
    )


def _k_means(index: Index, centre: Floats, rows: Ints, count: int) -> Floats:
    """On directions from the rows' mean, since a trained model's rows all lean one way."""
    means = index.unit_vectors(rows[:: len(rows) // count][:count]).astype(np.float32)
    for _ in range(_ROUNDS):
        means = _means(index, rows, _homes(index, centre, rows, means), count)
    return means


def _homes(index: Index, centre: Floats, rows: Ints, means: Floats) -> Ints:
    directions = (means - centre).astype(np.float32)
    among = Index(read_only({"vectors": directions} | codes.build(directions)))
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


def _sorted_codes(search: dict[str, Array], homes: Ints, count: int) -> dict[str, Array]:
    sizes = np.bincount(homes, minlength=count)
    starts = np.append(0, np.cumsum(-(-sizes // BLOCK)))  # in blocks
    rows = np.full(starts[-1] * BLOCK, -1, np.int32)
    rows[np.arange(len(homes)) + np.repeat(starts[:-1] * BLOCK - (np.cumsum(sizes) - sizes), sizes)] = np.argsort(
        homes, kind="stable"
    )
    arrays = {"rows": rows, "starts": starts}
    for name, lanes in (("codes", search["search.codes"].view(np.uint32)[..., 0]), ("bounds", search["search.bounds"])):
        arrays[name] = moved = np.empty((starts[-1], lanes.shape[1], BLOCK), lanes.dtype)
        for at in range(0, len(rows), _BATCH):
            part = rows[at : at + _BATCH].clip(0).reshape(-1, BLOCK)
            moved[at // BLOCK : at // BLOCK + len(part)] = lanes[part // BLOCK, :, part % BLOCK].swapaxes(1, 2)
    arrays["bounds"][:, 1] *= likely_share(len(search["search.centre"]))
    return arrays | {"codes": arrays["codes"][..., None].view(np.uint8)}


def _nearest(index: Index, rows: Ints, clusters: Clusters | None) -> Ints:
    if not len(rows):
        return np.zeros((0, _K), int)
    return index.nearest_rows(index.unit_vectors(rows), _K, rows[:, None], RowFilter(index.size, clusters=clusters))


def _probes_needed(index: Index, centres: Floats, homes: Ints, rows: Ints) -> int:
    exact, closeness = _nearest(index, rows, None), index.unit_vectors(rows).astype(np.float32) @ centres.T
    ranks = [(near >= near[homes[true[true >= 0]], None]).sum(1) for near, true in zip(closeness, exact, strict=True)]
    return int(np.quantile(np.concatenate([[1], *ranks]), _WANTED_RECALL, method="higher"))
