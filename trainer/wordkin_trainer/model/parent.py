"""What a run takes from the version that it continues."""

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.version import Version
from wordkin_trainer.corpus.vocabulary import Vocabulary
from wordkin_trainer.model.features import item_vectors
from wordkin_trainer.model.layout import RowLayout
from wordkin_trainer.model.subwords import compose
from wordkin_trainer.model.tree import Tree
from wordkin_trainer.model.weights import Weights

# The power of the new text's share. 1 is best for more text of the parent's kind, and 1.5 for text on other subjects.
_CAUTION = 1.25
_FULL_VOTE = 20  # occurrences; more don't make a word a better guide to how the others moved
# An import's last word is worth this many occurrences, and the others more, by the square of their place. That keeps
# the meaning of common words, and lets the new text define the rare ones, which are often its own terms.
_RAREST_IMPORTED = 0.2
_FITTED_WORDS = 20_000
_CHUNK = 4096  # rows, so that no copy of a whole matrix is made


def _parts_name(layout: RowLayout) -> str:
    return "feature_vectors" if layout.is_tied else "ngram_vectors"


def _output_rows(layout: RowLayout, vocabulary: Vocabulary) -> Ints:
    """Where the parent's rows of W' are now."""
    return layout.tree.parent_nodes if layout.tree else vocabulary.parent_rows


def _imported_counts(parent: Version) -> Floats | None:
    """How many occurrences each word's vector is taken to be worth, where it came with no counts."""
    if parent.counts is None:
        return _RAREST_IMPORTED * (len(parent) / np.arange(1, len(parent) + 1)) ** 2
    return parent.arrays.get("imported_counts")


def inherit(weights: Weights, parent: Version, vocabulary: Vocabulary) -> None:
    """Starts the parent's words, and its n-grams or features, where it left them."""
    rows, dim, subwords = vocabulary.parent_rows, weights.dim, weights.layout.subwords
    if "contexts" in parent.arrays:
        outputs = _output_rows(weights.layout, vocabulary)
        weights.output_blocks[:, outputs] = parent.arrays["contexts"][:, : len(outputs)]
    centre = parent.arrays.get("centre", np.float32(0))  # which was taken out of W when it was published
    if not subwords.ngrams:
        weights.w_in[rows, :dim] = parent.matrix
        for start in range(0, len(rows), _CHUNK):
            weights.w_in[rows[start : start + _CHUNK], :dim] += centre
        return
    inherited, first = parent.arrays[_parts_name(weights.layout)], weights.layout.words
    weights.w_in[first : first + len(inherited), :dim] = inherited
    weights.w_in[first : first + len(inherited), :dim] += centre
    if weights.layout.is_tied:  # a version stores only each item's direction, so its features set the length
        weights.w_in[rows] = 0
        of_features = item_vectors(weights.w_in, subwords.starts, subwords.parts, dim)[rows]
        own = parent.matrix * np.maximum(np.linalg.norm(of_features, axis=1, keepdims=True), 1) - of_features
        weights.w_in[rows, :dim] = own
        return
    # A version stores each word's mean, so its own row is whatever makes up that mean.
    missing = parent.matrix + centre - compose(weights.w_in, subwords.starts, subwords.parts)[rows, :dim]
    weights.w_in[rows, :dim] += missing * np.diff(subwords.starts)[rows, None]


def blend_with_parent(arrays: dict[str, Array], parent: Version, vocabulary: Vocabulary, layout: RowLayout) -> None:
    """Moves each of the parent's rows back towards where the parent left it, in place.

    Training fits a row to the new text alone, however little of it there is. The parent's row and the trained one are
    two estimates, so each gets a weight that follows its share of the row's occurrences.
    """
    rows = vocabulary.parent_rows
    counts = vocabulary.counts.astype(float)
    if (earlier := _imported_counts(parent)) is not None:  # they are a guess, so they are kept apart from the counts
        arrays["imported_counts"] = np.zeros(layout.words, np.float32)
        arrays["imported_counts"][rows] = earlier
        counts[rows] += earlier
    share = vocabulary.seen[rows] / np.maximum(counts[rows], 1)
    vectors, votes = arrays["vectors"], np.zeros(layout.words, np.float32)
    votes[rows] = np.minimum(vocabulary.seen[rows], _FULL_VOTE)
    before = np.einsum("w,wd->d", votes, vectors)
    _blend(vectors, rows, parent.matrix, share)
    # New words were trained among the others as those were then, so they follow their mean move.
    is_new = np.ones(len(vectors), bool)
    is_new[rows] = False
    vectors[is_new] += (np.einsum("w,wd->d", votes, vectors) - before) / max(votes.sum(), 1)
    if "contexts" in parent.arrays:
        outputs, of_outputs = _output_rows(layout, vocabulary), (vocabulary.seen, vocabulary.counts)
        seen, whole = ((layout.tree.spread_over_nodes(n) if layout.tree else n)[outputs] for n in of_outputs)
        for trained, inherited in zip(arrays["contexts"], parent.arrays["contexts"], strict=True):
            _blend(trained, outputs, inherited[: len(outputs)], seen / np.maximum(whole, 1))
        if layout.tree and len(outputs):
            _refit_graft(arrays, layout.tree, vocabulary)
    if layout.subwords.ngrams:
        inherited = parent.arrays[_parts_name(layout)]
        rows = np.arange(len(inherited))
        seen, whole = (layout.spread_over_inputs(n)[layout.words + rows] for n in (vocabulary.seen, vocabulary.counts))
        _blend(arrays[_parts_name(layout)], rows, inherited, seen / np.maximum(whole, 1))


def _refit_graft(arrays: dict[str, Array], tree: Tree, vocabulary: Vocabulary) -> None:
    """The nodes above the parent's tree have seen only the new text, so they would send every word to the new words.

    Each is fitted again by least squares, counting a word's earlier occurrences as having gone the parent's way.
    """
    rows = np.union1d(np.arange(len(vocabulary.seen))[:_FITTED_WORDS], np.argsort(-vocabulary.seen)[:_FITTED_WORDS])
    vectors, nodes = arrays["vectors"][rows].astype(float), arrays["contexts"][0]
    share, link = vocabulary.seen[rows] / np.maximum(vocabulary.counts[rows], 1), tree.links[tree.parent_nodes[0]]
    while link >= 0:
        node, sign = link >> 1, 2 * (link & 1) - 1
        to_new_words = np.clip(share * np.exp(-np.logaddexp(0, sign * vectors @ nodes[node])), 1e-3, 1 - 1e-3)
        nodes[node] = sign * np.linalg.lstsq(vectors, np.log(1 / to_new_words - 1))[0]
        link = tree.links[node]


def _blend(trained: Floats, rows: Ints, inherited: Floats, share: Floats) -> None:
    weights = (share**_CAUTION).astype(np.float32)[:, None]
    for start in range(0, len(rows), _CHUNK):
        part = slice(start, start + _CHUNK)
        trained[rows[part]] = inherited[part] + weights[part] * (trained[rows[part]] - inherited[part])
