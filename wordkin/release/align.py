"""Rotates a new version onto the live one's axes (orthogonal Procrustes), which changes no cosine inside it."""

from collections.abc import Mapping, Sequence

import numpy as np

from wordkin.arrays import Array
from wordkin.model import Model
from wordkin.search.codes import unit
from wordkin.store.manifest import Alignment

_ANCHORS = 5000
_CHUNK = 4096


def align(words: Sequence[str], arrays: Mapping[str, Array], live: Model | None) -> Alignment:
    """Rotates W, W' and the n-grams in place."""
    vectors = arrays["vectors"]
    if live is None:
        return Alignment(onto=None, reason="No version was live.")
    if live.dim != vectors.shape[1]:
        return Alignment(onto=None, reason=f"{live.ref} has dim {live.dim}, and this version {vectors.shape[1]}.")
    shared = ((row, old) for row, old in enumerate(map(live.lexicon.keys.find, words)) if old is not None)
    pairs = np.array([pair for _, pair in zip(range(_ANCHORS), shared, strict=False)])
    if len(pairs) < 2:
        return Alignment(onto=None, reason=f"It shares fewer than two words with {live.ref}.")
    new, old = unit(vectors[pairs[:, 0]]), live.index.units(pairs[:, 1])
    left, agreement, right = np.linalg.svd(new.T @ old)
    rotation = (left @ right).astype(np.float32)
    for matrix in (vectors, *arrays.get("contexts", ()), arrays.get("ngram_vectors", vectors[:0])):
        for start in range(0, len(matrix), _CHUNK):
            matrix[start : start + _CHUNK] = matrix[start : start + _CHUNK] @ rotation
    return Alignment(onto=live.ref, anchors=len(pairs), fit=round(float(agreement.sum()) / len(pairs), 4))
