"""What a run takes from the version that it continues."""

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.versions.version import Version
from wordkin_trainer.corpus.vocabulary import Vocabulary
from wordkin_trainer.model.features import item_vectors
from wordkin_trainer.model.layout import RowLayout
from wordkin_trainer.model.subwords import compose
from wordkin_trainer.model.weights import Weights

# The power of the new text's share. 1 is best for more text of the parent's kind, and 1.5 for text on other subjects.
_CAUTION = 1.25
_FULL_VOTE = 20  # occurrences; more don't make a word a better guide to how the others moved
_CHUNK = 4096  # rows, so that no copy of a whole matrix is made


def _parts_name(layout: RowLayout) -> str:
    return "feature_vectors" if layout.is_tied else "ngram_vectors"


def inherit(weights: Weights, parent: Version, vocabulary: Vocabulary) -> None:
    """Starts the parent's words, and its n-grams or features, where it left them."""
    rows, dim, subwords = vocabulary.parent_rows, weights.dim, weights.layout.subwords
    if not weights.layout.is_tied:
        weights.output_blocks[:, rows] = parent.arrays["contexts"]
    if not subwords.ngrams:
        weights.w_in[rows, :dim] = parent.matrix
        return
    inherited, first = parent.arrays[_parts_name(weights.layout)], weights.layout.words
    weights.w_in[first : first + len(inherited), :dim] = inherited
    if weights.layout.is_tied:  # a version stores only each item's direction, so its features set the length
        weights.w_in[rows] = 0
        of_features = item_vectors(weights.w_in, subwords.starts, subwords.parts, dim)[rows]
        own = parent.matrix * np.maximum(np.linalg.norm(of_features, axis=1, keepdims=True), 1) - of_features
        weights.w_in[rows, :dim] = own
        return
    # A version stores each word's mean, so its own row is whatever makes up that mean.
    missing = parent.matrix - compose(weights.w_in, subwords.starts, subwords.parts)[rows, :dim]
    weights.w_in[rows, :dim] += missing * np.diff(subwords.starts)[rows, None]


def blend_with_parent(arrays: dict[str, Array], parent: Version, vocabulary: Vocabulary, layout: RowLayout) -> None:
    """Moves each of the parent's rows back towards where the parent left it, in place.

    Training fits a row to the new text alone, however little of it there is. The parent's row and the trained one are
    two estimates, so each gets a weight that follows its share of the row's occurrences.
    """
    rows = vocabulary.parent_rows
    share = vocabulary.seen[rows] / np.maximum(vocabulary.counts[rows], 1)
    vectors, votes = arrays["vectors"], np.zeros(layout.words, np.float32)
    votes[rows] = np.minimum(vocabulary.seen[rows], _FULL_VOTE)
    before = np.einsum("w,wd->d", votes, vectors)
    _blend(vectors, rows, parent.matrix, share)
    # New words were trained among the others as those were then, so they follow their mean move.
    is_new = np.ones(len(vectors), bool)
    is_new[rows] = False
    vectors[is_new] += (np.einsum("w,wd->d", votes, vectors) - before) / max(votes.sum(), 1)
    for trained, inherited in zip(arrays.get("contexts", ()), parent.arrays.get("contexts", ()), strict=True):
        _blend(trained, rows, inherited, share)
    if layout.subwords.ngrams:
        inherited = parent.arrays[_parts_name(layout)]
        rows = np.arange(len(inherited))
        seen, counts = (layout.spread_over_inputs(n)[layout.words + rows] for n in (vocabulary.seen, vocabulary.counts))
        _blend(arrays[_parts_name(layout)], rows, inherited, seen / np.maximum(counts, 1))


def _blend(trained: Floats, rows: Ints, inherited: Floats, share: Floats) -> None:
    weights = (share**_CAUTION).astype(np.float32)[:, None]
    for start in range(0, len(rows), _CHUNK):
        part = slice(start, start + _CHUNK)
        trained[rows[part]] = inherited[part] + weights[part] * (trained[rows[part]] - inherited[part])
