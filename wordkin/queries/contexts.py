"""What a model expects around a word: `softmax(x W W')`.

Negative sampling learns scores that are shifted by the noise distribution, and subsampling hides frequent words. The
version's `context_bias` undoes both, so that the probabilities are those of the corpus as it was written.
"""

from functools import reduce
from typing import TYPE_CHECKING, cast

import numpy as np

from wordkin.arrays import Floats
from wordkin.errors import BadInput, Conflict
from wordkin.queries.filters import check_k
from wordkin.search.hierarchical import log_probabilities
from wordkin.search.ranking import dots, top
from wordkin.version import Scored, Version

if TYPE_CHECKING:
    from wordkin.search.blend import BlendRanker


def context(version: Version, word: str, offset: int | None, k: int) -> list[Scored]:
    check_k(k)
    return version.scored(top(_probabilities(version, word, offset), k), digits=None)


def shared_contexts(version: Version, a: str, b: str, k: int) -> list[Scored]:
    check_k(k)
    return [found for found in version.scored(top(_shared_scores(version, a, b), k), digits=None) if found.score > 0]


def _offsets(version: Version) -> list[int]:
    """The offset of each W' of a positional model."""
    window = len(version.arrays["contexts"]) // 2
    return [offset for offset in range(-window, window + 1) if offset]


def _probabilities(version: Version, word: str, offset: int | None = None) -> Floats:
    """Each word's probability. With no `offset`, a positional model gives the mean over its offsets."""
    if version.is_imported:
        raise Conflict(f"{version.ref} was imported, so it has no W' to predict contexts with.")
    if version.is_session_model:
        return _after_item(version, word, offset)
    blocks = version.arrays["contexts"]
    if offset is not None:
        if not (valid := _offsets(version)):
            raise Conflict(f"{version.ref} is not positional, so it has no offsets. Train it with `positional`.")
        if offset not in valid:
            raise BadInput(f"{version.ref} has offsets from {valid[0]} to {valid[-1]}, without 0, and not {offset}.")
        blocks = blocks[valid.index(offset)][None]
    vector, chances = version.lexicon.require([word])[0].vector[None], []
    for block in blocks:
        (odds,) = dots(block, vector)
        if "tree" in version.arrays:
            odds = log_probabilities(version.arrays["tree"], odds)
        odds += version.arrays["context_bias"]
        odds -= odds.max()
        np.exp(odds, out=odds)
        chances.append(np.divide(odds, odds.sum() * len(blocks), out=odds))
    return reduce(np.add, chances)


def _after_item(version: Version, item: str, offset: int | None) -> Floats:
    """What a session model expects next, after a session of one item."""
    if offset is not None:
        raise Conflict(f"{version.ref} is a session model, which predicts the next item and has no offsets.")
    scores = cast("BlendRanker", version.ranker).scores(version.lexicon.require([item])[0].row)
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


def _shared_scores(version: Version, a: str, b: str) -> Floats:
    """For each context, the lower of the two words' probabilities, times the log of its lift over the base rate.

    That is the context's part in the divergence of the pair from the corpus at large.
    """
    rows = [entry.row for entry in version.lexicon.require([a, b]) if 0 <= entry.row < len(version)]
    both = np.minimum(_probabilities(version, a), _probabilities(version, b))
    counts = np.maximum(version.arrays["counts"], 1)
    scores = both * np.log(np.maximum(both * counts.sum() / counts / 2, 1))  # under twice the base rate is noise
    scores[rows] = 0
    return scores
