"""Moves each row of a continued run back towards where its parent left it, in place.

Training fits a row to the new text alone, however little of it there is. The parent's row and the trained one are two
estimates, so each gets a weight that follows its share of the row's occurrences.
"""

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.version import Version
from wordkin_trainer.corpus.vocabulary import Vocabulary
from wordkin_trainer.model.weights import RowLayout

# The power of the new text's share. 1 is best for more text of the parent's kind, and 1.5 for text on other subjects.
_CAUTION = 1.25
_FULL_VOTE = 20  # occurrences; more don't make a word a better guide to how the others moved
# An import's last word is worth this many occurrences, and the others more, by the square of their place. That keeps
# the meaning of common words, and lets the new text define the rare ones, which are often its own terms.
_RAREST_IMPORTED = 0.2
_CHUNK = 4096  # rows, so that no copy of a whole matrix is made


def _imported_counts(parent: Version) -> Floats | None:
    """How many occurrences each word's vector is taken to be worth, where it came with no counts."""
    if parent.counts is None:
        return _RAREST_IMPORTED * (len(parent) / np.arange(1, len(parent) + 1)) ** 2
    return parent.arrays.get("imported_counts")


def blend_vectors(arrays: dict[str, Array], parent: Version, vocabulary: Vocabulary) -> None:
    rows = vocabulary.parent_rows
    counts = vocabulary.counts.astype(float)
    if (earlier := _imported_counts(parent)) is not None:  # they are a guess, so they are kept apart from the counts
        arrays["imported_counts"] = np.zeros(len(counts), np.float32)
        arrays["imported_counts"][rows] = earlier
        counts[rows] += earlier
    vectors, votes = arrays["vectors"], np.zeros(len(counts), np.float32)
    votes[rows] = np.minimum(vocabulary.seen[rows], _FULL_VOTE)
    before = np.einsum("w,wd->d", votes, vectors)
    blend_rows(vectors, rows, parent.matrix, seen=vocabulary.seen[rows], whole=counts[rows])
    # New words were trained among the others as those were then, so they follow their mean move.
    is_new = np.ones(len(vectors), bool)
    is_new[rows] = False
    vectors[is_new] += (np.einsum("w,wd->d", votes, vectors) - before) / max(votes.sum(), 1)


def blend_parts(trained: Floats, inherited: Floats, vocabulary: Vocabulary, layout: RowLayout) -> None:
    """For n-grams or features, of which the parent's come first."""
    rows = np.arange(len(inherited))
    seen, whole = (layout.spread_over_inputs(n)[layout.words + rows] for n in (vocabulary.seen, vocabulary.counts))
    blend_rows(trained, rows, inherited, seen=seen, whole=whole)


def blend_rows(trained: Floats, rows: Ints, inherited: Floats, *, seen: Array, whole: Array) -> None:
    """Each of the `rows` has `whole` occurrences, of which the new text has `seen`."""
    weights = ((seen / np.maximum(whole, 1)) ** _CAUTION).astype(np.float32)[:, None]
    for start in range(0, len(rows), _CHUNK):
        part = slice(start, start + _CHUNK)
        trained[rows[part]] = inherited[part] + weights[part] * (trained[rows[part]] - inherited[part])
