"""What a model expects around a word: `softmax(x W W')`.

Negative sampling learns scores that are shifted by the noise distribution, and subsampling hides frequent words. The
version's `context_bias` undoes both, so that the probabilities are those of the corpus as it was written.
"""

from functools import reduce
from typing import TYPE_CHECKING, cast

import numpy as np

from wordkin.arrays import Floats
from wordkin.errors import BadInput, Conflict
from wordkin.queries.filters import Results, Search
from wordkin.queries.view import View
from wordkin.search.hierarchical import log_probabilities
from wordkin.search.ranking import dots, top
from wordkin.version import Version

if TYPE_CHECKING:
    from wordkin.search.blend import BlendRanker


def context(view: View, word: str, offset: int | None, k: int) -> Results:
    search = Search(view, k, {})
    return search.results(top(_probabilities(view, word, offset), k), [word], digits=None)


def shared_contexts(view: View, a: str, b: str, k: int) -> Results:
    view.refuse_if_counts_are_hidden("Shared contexts")
    search = Search(view, k, {})
    rows, scores = top(_shared_scores(view, a, b), k)
    return search.results((rows[scores > 0], scores[scores > 0]), [a, b], digits=None)


def _offsets(version: Version) -> list[int]:
    """The offset of each W' of a positional model."""
    window = len(version.arrays["contexts"]) // 2
    return [offset for offset in range(-window, window + 1) if offset]


def _probabilities(view: View, word: str, offset: int | None = None) -> Floats:
    """Each word's probability. With no `offset`, a positional model gives the mean over its offsets."""
    version = view.version
    if version.is_imported:
        raise Conflict(f"{version.ref} was imported, so it has no W' to predict contexts with.")
    if version.is_session_model:
        return _after_item(view, word, offset)
    blocks = version.arrays["contexts"]
    if offset is not None:
        if not (valid := _offsets(version)):
            raise Conflict(f"{version.ref} is not positional, so it has no offsets. Train it with `positional`.")
        if offset not in valid:
            raise BadInput(f"{version.ref} has offsets from {valid[0]} to {valid[-1]}, without 0, and not {offset}.")
        blocks = blocks[valid.index(offset)][None]
    vector, chances = view.lexicon.require([word])[0].vector[None], []
    for block in blocks:
        (odds,) = dots(block, vector)
        if "tree" in version.arrays:
            odds = log_probabilities(version.arrays["tree"], odds)
        odds += version.arrays["context_bias"]
        odds -= odds.max()
        np.exp(odds, out=odds)
        chances.append(np.divide(odds, odds.sum() * len(blocks), out=odds))
    return reduce(np.add, chances)


def _after_item(view: View, item: str, offset: int | None) -> Floats:
    """What a session model expects next, after a session of one item."""
    if offset is not None:
        raise Conflict(f"{view.ref} is a session model, which predicts the next item and has no offsets.")
    scores = cast("BlendRanker", view.ranker).scores(view.lexicon.require([item])[0].row)
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


def _shared_scores(view: View, a: str, b: str) -> Floats:
    """For each context, the lower of the two words' probabilities, times the log of its lift over the base rate.

    That is the context's part in the divergence of the pair from the corpus at large.
    """
    rows = [entry.row for entry in view.lexicon.require([a, b]) if 0 <= entry.row < len(view.version)]
    both = np.minimum(_probabilities(view, a), _probabilities(view, b))
    counts = np.maximum(view.version.arrays["counts"], 1)
    scores = both * np.log(np.maximum(both * counts.sum() / counts / 2, 1))  # under twice the base rate is noise
    scores[rows] = 0
    return scores
