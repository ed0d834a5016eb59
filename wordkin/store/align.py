"""Rotates a new version onto the live one's axes (orthogonal Procrustes), which changes no cosine inside it."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from wordkin.arrays import Array, Floats, Ints, normalized
from wordkin.manifest import Alignment
from wordkin.version import Version

_ANCHORS = 5000
_GOOD_FIT = 0.6  # under it, old vectors begin to find other words than their own
_CHUNK = 4096
_PARTS = "ngram_vectors", "feature_vectors"


def align(
    words: Sequence[str], arrays: Mapping[str, Array], live: Version | None, *, is_aligned: bool = False
) -> Alignment:
    """Rotates W, W', their centre, the n-grams and the features in place.

    A version that continues the live one `is_aligned` already, and its words that had no new text must stay put.
    """
    vectors = arrays["vectors"]
    if live is None:
        return Alignment(onto=None, reason="No version was live.")
    if live.dim != vectors.shape[1]:
        return Alignment(onto=None, reason=f"{live.ref} has dim {live.dim}, and this version {vectors.shape[1]}.")
    pairs = _shared_rows(words, live, _ANCHORS)
    if len(pairs) < 2:
        return Alignment(onto=None, reason=f"It shares fewer than two words with {live.ref}.")
    new, old = normalized(vectors[pairs[:, 0]]), live.unit_vectors(pairs[:, 1])
    if is_aligned:
        return Alignment(onto=live.ref, anchors=len(pairs), fit=round(float(np.vecdot(new, old).mean()), 4))
    left, agreement, right = np.linalg.svd(new.T @ old)
    rotation = (left @ right).astype(np.float32)
    for matrix in (vectors, *arrays.get("contexts", ()), *(arrays[name] for name in _PARTS if name in arrays)):
        for start in range(0, len(matrix), _CHUNK):
            matrix[start : start + _CHUNK] = matrix[start : start + _CHUNK] @ rotation
    if "centre" in arrays:
        arrays["centre"][:] = arrays["centre"] @ rotation
    return Alignment(onto=live.ref, anchors=len(pairs), fit=round(float(agreement.sum()) / len(pairs), 4))


def why_refresh(words: Sequence[str], vectors: Floats, live: Version, alignment: Alignment | None) -> str | None:
    """Why vectors that were taken from the live version can't be used beside these, if they can't."""
    if live.dim != vectors.shape[1]:
        return "the dim has changed"
    if alignment:
        if "fit" not in alignment:
            return "the two versions share too few words to be aligned"
        return None if alignment["fit"] >= _GOOD_FIT else f"alignment fitted poorly ({alignment['fit']:.2f})"
    pairs = _shared_rows(words[:_ANCHORS], live, _ANCHORS // 10)
    if len(pairs) and np.vecdot(normalized(vectors[pairs[:, 0]]), live.unit_vectors(pairs[:, 1])).mean() >= _GOOD_FIT:
        return None
    return "the new ones are not aligned with them"


def _shared_rows(words: Sequence[str], live: Version, most: int) -> Ints:
    """[words, 2]: the new and the old row of the first words that both have."""
    shared = ((row, old) for row, old in enumerate(map(live.vocabulary.find, words)) if old is not None)
    return np.array(list(islice(shared, most)), int)
