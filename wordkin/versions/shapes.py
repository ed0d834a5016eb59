"""Whether arrays from outside the store fit together. The kernels don't check their indices, so this must."""

from collections.abc import Mapping

import numpy as np

from wordkin.arrays import Array
from wordkin.search.codes import BLOCK, GROUP
from wordkin.versions.manifest import Manifest


def check_shapes(manifest: Manifest, arrays: Mapping[str, Array]) -> None:
    """Raises ValueError or KeyError."""
    words, dim = arrays["vectors"].shape
    blocks, features, ngrams = (
        -(-words // BLOCK),
        *(len(arrays.get(f"{name}.index", ())) for name in ("features", "ngrams")),
    )
    expected: dict[str, tuple[str, tuple[int | None, ...]]] = {
        "vectors": ("<f4", (manifest["words"], manifest["dim"])),
        "counts": ("<i8", (words,)),
        "imported_counts": ("<f4", (words,)),
        "contexts": ("<f4", (None, words, dim)),
        "centre": ("<f4", (dim,)),
        "context_bias": ("<f4", (words,)),
        "tree": ("<i4", (2 * words - 1,)),
        "recent": ("<f4", (words,)),
        "ngram_vectors": ("<f4", (ngrams, dim)),
        "feature_vectors": ("<f4", (features, dim)),
        "followers.totals": ("<f4", (words,)),
        "search.scales": ("<f8", (words,)),
        "search.centre": ("<f4", (dim,)),
        "search.codes": ("|u1", (blocks, -(-dim // GROUP), BLOCK, 4)),
        "search.bounds": ("<f4", (blocks, 2, BLOCK)),
        "words.index": ("<u8", (words,)),
        "words.starts": ("<i8", (words + 1,)),
    }
    for name in {name.removesuffix(".npy") for name in manifest["files"]} | arrays.keys():
        array = arrays[name]
        kind, shape = expected.get(name, (array.dtype.str, array.shape))
        _require(array.dtype.str == kind and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True)), name)
    for name, size, values in (("followers", words, "counts"), ("examples", features, "weights")):
        if f"{name}.starts" in arrays:
            starts, rows = arrays[f"{name}.starts"], arrays[f"{name}.rows"]
            _require(len(starts) == size + 1 and (np.diff(starts, prepend=0) >= 0).all(), name)
            _require(starts[-1] == len(rows) == len(arrays[f"{name}.{values}"]), name)
            _require(rows.min(initial=0) >= 0 and rows.max(initial=0) < words, name)
    if "tree" in arrays:
        links = arrays["tree"]
        _require(np.array_equal(np.sort(links), np.arange(-1, 2 * words - 2)), "tree")
        _require(
            (links[1 : words - 1] >> 1 < np.arange(1, words - 1)).all() and (np.diff(links[: words - 1]) > 0).all(),
            "tree",
        )


def _require(holds: object, name: str) -> None:
    if not holds:
        raise ValueError(f"{name} does not fit the other arrays")
