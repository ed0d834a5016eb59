"""From the weights that were trained to the arrays of a version."""

import numpy as np

from wordkin.arrays import Array, Floats
from wordkin.search.unseen_items import example_arrays, unseen_vectors
from wordkin.text import keys
from wordkin.version import Version
from wordkin_trainer.corpus.vocabulary import Vocabulary
from wordkin_trainer.model.centring import centre_inputs, choose_centre, shift_bias
from wordkin_trainer.model.features import item_vectors
from wordkin_trainer.model.parent import blend_with_parent
from wordkin_trainer.model.subwords import Subwords, compose
from wordkin_trainer.model.weights import Weights


def word2vec_arrays(
    weights: Weights, vocabulary: Vocabulary, context_bias: Floats, parent: Version | None, *, centred: bool = False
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
    if layout.tree:
        arrays["tree"] = layout.tree.links
    centre = choose_centre(weights, arrays["vectors"], parent) if centred or parent else None
    if centre is not None:
        centre_inputs(arrays, centre)
    if parent:
        blend_with_parent(arrays, parent, vocabulary, layout)
    if centre is not None:
        shift_bias(arrays)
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
    if layout.has_subwords:
        _place_unseen_items(arrays, layout.subwords)
    return arrays


def _place_unseen_items(arrays: dict[str, Array], parts: Subwords) -> None:
    """Just as an item that joins the catalogue later is placed."""
    items, is_seen = len(arrays["counts"]), arrays["counts"] > 0
    sizes, features = np.diff(parts.starts) - 1, np.delete(parts.parts, parts.starts[:-1]).astype(int) - items
    arrays |= example_arrays(np.append(0, np.cumsum(sizes)), features, is_seen, len(parts.ngrams))
    is_placed = ~is_seen & (sizes > 0)
    starts = np.append(0, np.cumsum(sizes[is_placed]))
    arrays["vectors"][is_placed] = unseen_vectors(arrays, starts, features[np.repeat(is_placed, sizes)])


def _normalize(vectors: Floats) -> Floats:
    vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None] + np.float32(1e-30)
    return vectors
