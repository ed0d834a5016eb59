"""From the weights that were trained to the arrays of a version."""

import numpy as np

from wordkin.arrays import Array, Floats
from wordkin.versions import keys
from wordkin.versions.version import Version
from wordkin_trainer.corpus.vocabulary import Vocabulary
from wordkin_trainer.model.features import item_vectors
from wordkin_trainer.model.parent import blend_with_parent
from wordkin_trainer.model.subwords import compose
from wordkin_trainer.model.weights import Weights


def word2vec_arrays(
    weights: Weights, vocabulary: Vocabulary, context_bias: Floats, parent: Version | None
) -> dict[str, Array]:
    """Most are views of `weights`, which can't be trained further afterwards."""
    layout, dim = weights.layout, weights.dim
    arrays: dict[str, Array] = {
        "vectors": weights.w_in[: layout.words, :dim],
        "counts": vocabulary.counts,
        "contexts": weights.output_blocks,
        "context_bias": context_bias,
    }
    if (subwords := layout.subwords).ngrams:
        arrays["vectors"] = compose(weights.w_in, subwords.starts, subwords.parts)[:, :dim]
        arrays |= {"ngram_vectors": weights.w_in[layout.words :, :dim], **keys.pack("ngrams", subwords.ngrams)}
    if parent:
        blend_with_parent(arrays, parent, vocabulary, layout)
    return arrays


def session_arrays(weights: Weights, vocabulary: Vocabulary, parent: Version | None) -> dict[str, Array]:
    """Its vectors are a copy, at length 1: a row's length only tells how long it has been trained."""
    layout, dim = weights.layout, weights.dim
    arrays: dict[str, Array] = {"counts": vocabulary.counts}
    if layout.has_subwords:
        features, starts, parts = layout.subwords
        arrays["vectors"] = _normalize(item_vectors(weights.w_in, starts, parts, dim))
        arrays |= {"feature_vectors": weights.w_in[layout.words :, :dim].copy(), **keys.pack("features", features)}
    else:
        arrays["vectors"] = _normalize(weights.w_in[:, :dim].copy())
    if parent:
        blend_with_parent(arrays, parent, vocabulary, weights.layout)
        _normalize(arrays["vectors"])
    return arrays


def _normalize(vectors: Floats) -> Floats:
    vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None] + np.float32(1e-30)
    return vectors
